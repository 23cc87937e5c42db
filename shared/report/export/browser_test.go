//go:build integration

package export_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"cloudjanitor/shared/report/export"
	"cloudjanitor/shared/sim/expect"
)

// tab is a page of headless Chromium, with a report on disk.
type tab struct {
	t   testing.TB
	ctx context.Context //nolint:containedctx // chromedp keeps its tab in one
	url string
}

func newTab(t testing.TB, findings int) tab {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "report.html"))
	expect.Equal(t, "error", err, nil)
	expect.Equal(t, "error", export.HTML(file, estate(findings)), nil)
	expect.Equal(t, "error", file.Close(), nil)
	// The defaults turn background networking off, and the sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.Flag("disable-component-update", true),
		chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopBrowser() })
	return tab{t, ctx, "file://" + file.Name()}
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) value(expression string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	expect.Equal(b.t, "error", err, nil)
	return result
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

// choose sets a control as a person would.
func (b tab) choose(name, value string) {
	b.t.Helper()
	b.value(fmt.Sprintf(`(field => { field.value = %q; field.dispatchEvent(new Event("input", {bubbles: true})) })(controls.elements[%q])`,
		value, name))
}

const shownIDs = `[...document.querySelectorAll("article:not([hidden])")].map(a => parseInt(a.id, 16))`

func TestThePageLoadsNothingAndUsersTextStaysText(t *testing.T) {
	b := newTab(t, 30)
	var requested sync.Map
	err := chromedp.Listen(b.ctx, func(event any) {
		if sent, is := event.(*network.EventRequestWillBeSent); is {
			requested.Store(sent.Request.URL, true)
		}
	})
	expect.Equal(t, "error", err, nil)
	b.do(chromedp.Navigate(b.url))
	b.choose("team", strings.ToLower(hostile))
	expect.Equal(t, "the hostile team's findings", b.value(shownIDs), "29")
	expect.Equal(t, "the title", b.value(`document.querySelector("h3").textContent`), hostile)
	expect.Equal(t, "what the text made", b.value(`[window.hit, document.images.length, document.scripts.length]`), ",0,1")
	var urls []any
	requested.Range(func(url, _ any) bool { urls = append(urls, url); return true })
	expect.Equal(t, "requests", urls, []any{b.url})
}

func TestFindingsCanBeFilteredSortedAndCopied(t *testing.T) {
	b := newTab(t, 30)
	b.do(chromedp.Navigate(b.url), click(`tr[data-value="team-8"]`))
	expect.Equal(t, "a team's, by its bar", b.value(shownIDs), "28,18,8")
	expect.Equal(t, "the count", b.value(`shown.textContent`), "3 of 30 findings (team-8), $57.00 a month.")
	b.choose("sort", "since")
	expect.Equal(t, "oldest first", b.value(shownIDs), "8,18,28")
	b.choose("search", "ACCOUNT-18 machine")
	expect.Equal(t, "a search", b.value(shownIDs), "18")
	b.value(`navigator.clipboard.writeText = async text => { window.copied = text }`)
	b.do(click("article:not([hidden]) summary"), click("article:not([hidden]) button"))
	expect.Equal(t, "the clipboard", b.value(`window.copied`), estate(30).Findings[18].Command)
}

func TestThePageFitsAPhoneAndShowsAllInPrintAndWithoutScripts(t *testing.T) {
	const visible = `["article li", "article code", "form", "button"].map(s => document.querySelector(s).checkVisibility())`
	b := newTab(t, 30)
	b.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile), chromedp.Navigate(b.url))
	b.value(`document.querySelectorAll("details").forEach(d => { d.open = true })`)
	expect.Equal(t, "the width on a phone", b.value(`document.documentElement.scrollWidth`), "360")

	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	expect.Equal(t, "error", err, nil)
	b.do(chromedp.Navigate(b.url), click("summary"))
	expect.Equal(t, "evidence, command, controls and button without scripts", b.value(visible), "true,true,false,false")
	b.do(chromedp.Navigate(b.url))
	_, err = chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	expect.Equal(t, "error", err, nil)
	expect.Equal(t, "the same in print", b.value(visible), "true,true,false,false")
}

func BenchmarkPage(b *testing.B) {
	for _, n := range []int{500, 5000} {
		page := newTab(b, n)
		painted := chromedp.Poll[chromedp.Void](`new Promise(done => requestAnimationFrame(() => setTimeout(done, 0, true)))`)
		page.do(chromedp.Navigate(page.url))
		for _, step := range []struct {
			name string
			do   func(turn int)
		}{
			{"open", func(int) { page.do(chromedp.Navigate(page.url)) }},
			{"sort", func(turn int) { page.choose("sort", []string{"team", "since"}[turn%2]) }},
			{"search", func(turn int) { page.choose("search", []string{"team-3", ""}[turn%2]) }},
		} {
			b.Run(fmt.Sprint(step.name, "/", n), func(b *testing.B) {
				for turn := 0; b.Loop(); turn++ {
					step.do(turn)
					page.do(painted)
				}
			})
		}
	}
}
