package judge

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// PriceBasis says what the prices below are. They are as Infracost's test data and other third parties give them.
const PriceBasis = "list prices of August 2026 in us-east-1 and East US"

// PublicIPv4Cost is that of an Elastic IP, or of a Standard, static, regional address on Azure, in US dollars a month.
const PublicIPv4Cost = 3.65

// BalancerCost is what an idle load balancer on AWS costs in US dollars a month, by its type. It is zero for one that the table lacks.
func BalancerCost(kind string) float64 {
	return map[string]float64{"application": 16.43, "network": 16.43, "classic": 18.25}[kind]
}

// VolumeCost prices an EBS volume in US dollars a month. It is zero for one that the table does not cover.
func VolumeCost(kind string, gib, iops, throughput int) float64 {
	price, known := map[string]struct {
		perGiB, perIOPS, perMiBs float64
		freeIOPS, freeMiBs       int
	}{
		"gp3": {perGiB: 0.08, perIOPS: 0.005, freeIOPS: 3000, perMiBs: 0.04, freeMiBs: 125},
		"io1": {perGiB: 0.125, perIOPS: 0.065}, "io2": {perGiB: 0.125, perIOPS: 0.065},
		"gp2": {perGiB: 0.10}, "st1": {perGiB: 0.045}, "sc1": {perGiB: 0.015}, "standard": {perGiB: 0.05},
	}[kind]
	const io2IsCheaperAbove = 32_000
	if !known || kind == "io2" && iops > io2IsCheaperAbove {
		return 0
	}
	return Cents(price.perGiB*float64(gib) + price.perIOPS*float64(max(iops-price.freeIOPS, 0)) +
		price.perMiBs*float64(max(throughput-price.freeMiBs, 0)))
}

// DiskCost does the same for a managed disk. tier, if set, is a Premium disk's performance tier, which may be above its size's.
func DiskCost(sku, tier string, gib int) float64 {
	sizes, tiers := []int{32, 64, 128, 256, 512, 1024}, []int{4, 6, 10, 15, 20, 30}
	price := map[string]struct {
		// above is the size up to which there are smaller tiers than these.
		above  int
		byTier []float64
	}{
		"premium_lrs":     {16, []float64{5.28, 10.21, 19.71, 38.02, 73.22, 135.17}},
		"standardssd_lrs": {16, []float64{2.40, 4.80, 9.60, 19.20, 38.40, 76.80}},
		"standard_lrs":    {0, []float64{1.54, 3.01, 5.89, 11.33, 21.76, 40.96}},
	}[strings.ToLower(sku)]
	at, _ := slices.BinarySearch(sizes, gib)
	if number, err := strconv.Atoi(strings.TrimPrefix(tier, "P")); err == nil {
		at = slices.Index(tiers, number)
	} else if gib <= price.above {
		return 0
	}
	if at < 0 || at >= len(price.byTier) {
		return 0
	}
	return price.byTier[at]
}

// Cents rounds an amount of dollars.
func Cents(dollars float64) float64 { return math.Round(dollars*100) / 100 }
