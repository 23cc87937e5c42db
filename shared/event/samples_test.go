package event

import (
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func launched() Signal {
	s := awsSignal(Appeared)
	s.Time, s.Launch = s.Time.Add(-2*time.Second), &Launch{Name: "prod-worker-1", Primary: netip.MustParseAddr("10.0.1.10")}
	for _, prefix := range []string{"10.0.1.10/32", "10.0.1.11/32", "2001:db8::10/128", "10.0.1.32/28", "2001:db8:0:0:1::/80"} {
		s.Launch.Holdings = append(s.Launch.Holdings, Holding{
			"vpc-0a1b2c3d4e5f60001", "eni-0a1b2c3d4e5f60001", netip.MustParsePrefix(prefix),
		})
	}
	return s
}

func failedWrite(causes ...Cause) Signal {
	s := azureSignal(Failed, vm)
	s.Failure = &Failure{
		"Microsoft.Compute/virtualMachines/write", "c0ffee00-0000-4000-8000-000000000001", "ca11e400-0000-4000-8000-000000000001", causes,
	}
	return s
}

func sampleNames(t testing.TB, folder string) []string {
	paths, err := filepath.Glob(filepath.Join(samples, folder, "*.json"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples in %q: %v", folder, err)
	}
	for i, path := range paths {
		paths[i] = filepath.Join(folder, strings.TrimSuffix(filepath.Base(path), ".json"))
	}
	return paths
}

func TestEverySampleGivesItsSignals(t *testing.T) {
	leaving, gone, setGone := awsSignal(Leaving), awsSignal(Gone), azureSignal(Gone, scaleSet)
	failedDelete := failedWrite()
	failedDelete.Failure.Operation = "Microsoft.Compute/virtualMachines/delete"
	registered := awsSignal(Registered)
	registered.Resource, registered.Target = "arn:aws:elasticloadbalancing:us-east-2:111122223333:targetgroup/web/0123456789abcdef",
		"10.0.145.39"
	onAnotherPort := registered
	registered.Port, onAnotherPort.Port = 443, 8443
	want := map[string][]Signal{
		"aws-cloudtrail-log-file":                 {launched(), leaving},
		"aws-cloudtrail-lookup-events":            {leaving},
		"aws-cloudtrail-record":                   {launched()},
		"aws-eventbridge-asg-lifecycle-terminate": {leaving},
		"aws-eventbridge-asg-terminated":          {gone},
		"aws-eventbridge-config-deleted":          {gone},
		"aws-eventbridge-pending":                 {awsSignal(Appeared)},
		"aws-eventbridge-register-targets":        {registered, onAnotherPort},
		"aws-eventbridge-run-instances":           {launched()},
		"aws-eventbridge-running":                 {awsSignal(Appeared)},
		"aws-eventbridge-schedule":                {{Cloud: AWS, Kind: Sweep, Time: sampleTime()}},
		"aws-eventbridge-shutting-down":           {leaving},
		"aws-eventbridge-spot-reclaimed":          {gone},
		"aws-eventbridge-spot-warning":            {leaving},
		"aws-eventbridge-terminate-instances":     {leaving},
		"aws-eventbridge-terminated":              {gone},
		"aws-janitor-follow-up":                   {gone},
		"aws-sns-config-deleted":                  {gone},
		"aws-sns-lambda":                          {gone},
		"aws-sns-notification":                    {gone},
		"aws-sqs-batch":                           {leaving, gone},
		"aws-sqs-receive-message":                 {gone},

		"azure-activity-log-api": {setGone},
		"azure-activity-log-cli": {setGone},
		"azure-activity-log-vm-write-failed": {failedWrite(
			Cause{"ResourceOperationFailure", "The operation failed."}, Cause{
				"AllocationFailed", "The zone has no capacity for this size.",
			})},
		"azure-alert-common":                  {azureSignal(Gone, strings.ToLower(scaleSet))},
		"azure-alert-legacy":                  {setGone},
		"azure-cloudevent":                    {setGone},
		"azure-cloudevent-batch":              {setGone, azureSignal(Gone, vm)},
		"azure-eventgrid-instance-deleted":    {azureSignal(Gone, scaleSet+"/virtualMachines/3")},
		"azure-eventgrid-instance-written":    {azureSignal(Changed, scaleSet+"/virtualMachines/3")},
		"azure-eventgrid-scale-in":            {azureSignal(Changed, scaleSet)},
		"azure-eventgrid-scale-set-deleted":   {setGone},
		"azure-eventgrid-scale-set-written":   {azureSignal(Changed, scaleSet)},
		"azure-eventgrid-spot-evicted":        {azureSignal(Changed, scaleSet)},
		"azure-eventgrid-vm-delete-failed":    {failedDelete},
		"azure-eventgrid-vm-deleted":          {azureSignal(Gone, vm)},
		"azure-eventgrid-vm-write-failed":     {failedWrite()},
		"azure-eventgrid-vm-written":          {azureSignal(Changed, vm)},
		"azure-eventhub-records":              {azureSignal(Gone, strings.ToUpper(scaleSet))},
		"azure-functions-eventhub":            {azureSignal(Gone, strings.ToUpper(scaleSet))},
		"azure-functions-http":                {setGone},
		"azure-functions-queue":               {setGone},
		"azure-functions-timer":               {{Cloud: Azure, Kind: Sweep}},
		"azure-log-analytics-query":           {azureSignal(Gone, strings.ToLower(scaleSet))},
		"azure-log-analytics-rows":            {azureSignal(Gone, strings.ToLower(scaleSet))},
		"azure-queue-base64":                  {setGone},
		"azure-resource-notification-deleted": {azureSignal(Gone, vm)},
	}
	for _, name := range sampleNames(t, "") {
		signals, listed := want[name]
		if !listed {
			t.Errorf("%s is not in this test's table", name)
		}
		delete(want, name)
		t.Run(name, func(t *testing.T) {
			wantSignals(t, decodeText(sample(t, name)), signals...)
			wantSignals(t, decodeText(indented(sample(t, name))), signals...)
		})
	}
	for name := range want {
		t.Errorf("%s has no file", name)
	}
}

func TestEveryIgnoredSampleIsCountedAndGivesNothing(t *testing.T) {
	for _, name := range sampleNames(t, "ignored") {
		if d := decodeText(sample(t, name)); d.Ignored != 1 || len(d.Signals) != 0 || d.Err() != nil {
			t.Errorf("%s: %+v", name, d)
		}
	}
}
