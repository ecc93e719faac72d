//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A tab is headless Chromium's. When its test ends, it fails the test if a script threw, if the page broke its own policy, or if it
// asked for anything but its own server.
type tab struct {
	t         *testing.T
	ctx       context.Context
	downloads string
	requests  transcript // a line for each: the URL, and then the header Authorization
}

func newTab(t *testing.T) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.NoSandbox, // which root cannot have
		chromedp.DisableGPU,
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), // so it can reach nothing else
		chromedp.Flag("hide-scrollbars", true),
		chromedp.StartTimeout(patience),
	)
	b := &tab{t: t, downloads: t.TempDir()}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	b.ctx, _ = chromedp.NewContext(ctx)

	var faults transcript
	messages := chromedp.Console(b.ctx)
	go func() {
		for m, err := range messages {
			// The browser logs each refusal by the server, and the tests cause some.
			if err == nil && !strings.HasPrefix(m.Text, "Failed to load resource") && (m.Type == "error" || m.Type == chromedp.ConsoleException) {
				fmt.Fprintln(&faults, m.URL, m.Line, m.Text)
			}
		}
	}()
	requests := chromedp.Events(b.ctx, network.RequestWillBeSent)
	go func() {
		for e, err := range requests {
			if err != nil {
				return
			}
			fmt.Fprintln(&b.requests, e.Request.URL, e.Request.Headers["Authorization"])
			if !strings.HasPrefix(e.Request.URL, e.DocumentURL) {
				fmt.Fprintln(&faults, e.DocumentURL, "asked for", e.Request.URL)
			}
		}
	}()
	t.Cleanup(func() {
		if found := faults.String(); found != "" {
			t.Errorf("the page's faults:\n%s", found)
		}
	})

	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: b.downloads,
	})
	check(t, err)
	b.do(chromedp.EmulateViewport(wide, 800))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

// evaluate returns a script's result as text.
func (b *tab) evaluate(script string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+script+").then(String)", chromedp.EvalAwaitPromise))
}

func (b *tab) value(script string) string {
	b.t.Helper()
	text, err := b.evaluate(script)
	check(b.t, err)
	return text
}

func find(selector string) string {
	quoted, _ := json.Marshal(selector)
	return fmt.Sprintf("document.querySelector(%s)", quoted)
}

// sees waits until an element is visible and shows all the phrases. Any run of white space in it counts as one space.
func (b *tab) sees(selector string, phrases ...string) {
	b.t.Helper()
	eventually(b.t, func() error {
		text, err := b.evaluate(fmt.Sprintf("%s.checkVisibility() ? %[1]s.innerText : Promise.reject(Error('hidden'))", find(selector)))
		text = strings.Join(strings.Fields(text), " ")
		for _, phrase := range phrases {
			if err == nil && !strings.Contains(text, phrase) {
				err = fmt.Errorf("want %q in: %s", phrase, text)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", selector, err)
		}
		return nil
	})
}

func (b *tab) press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// signIn types where the page has put the focus.
func (b *tab) signIn(token string) {
	b.t.Helper()
	b.sees("#sign-in")
	b.press(token, kb.Enter)
}

func (b *tab) drop(path string) {
	b.t.Helper()
	data := &input.DragData{Items: []*input.DragDataItem{}, Files: []string{path}, DragOperationsMask: 1}
	for _, step := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		_, err := chromedp.Call(b.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: step, X: 200, Y: 200, Data: data})
		check(b.t, err)
	}
	b.sees("#drop", filepath.Base(path))
}

// download presses the button that saves the predictions, and returns them.
func (b *tab) download() string {
	b.t.Helper()
	b.click("#answer button")
	path := filepath.Join(b.downloads, "predictions.csv")
	defer os.Remove(path)
	eventually(b.t, func() error {
		_, err := os.Stat(path)
		return err
	})
	return readFile(b.t, path)
}

// The widths of a desktop's window and a phone's.
const wide, narrow = 1200, 375

// look checks that the page fits both widths. If HUSHKNN_SCREENSHOTS names a folder, it saves each there, light and dark.
func (b *tab) look(name string) {
	b.t.Helper()
	folder := os.Getenv("HUSHKNN_SCREENSHOTS")
	for _, width := range []int64{narrow, wide} {
		b.do(chromedp.EmulateViewport(width, 800))
		if needed := b.value("document.documentElement.scrollWidth"); needed != fmt.Sprint(width) {
			b.t.Errorf("%s is %s pixels wide in a window of %d", name, needed, width)
		}
		if folder != "" {
			b.screenshot("dark", filepath.Join(folder, fmt.Sprintf("%s-%d-dark.png", name, width)))
			b.screenshot("light", filepath.Join(folder, fmt.Sprintf("%s-%d-light.png", name, width)))
		}
	}
}

func (b *tab) screenshot(scheme, path string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	check(b.t, err)
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	check(b.t, err)
	check(b.t, os.WriteFile(path, picture, 0o644))
}
