//go:build browser

package web

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tenon-runtime/tenon/test/harness"
)

// A tab is a headless Chromium with a new profile. An exception or a breach of the page's policy fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func chromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("these tests need chromium on PATH")
	return ""
}

func newTab(t *testing.T) *tab {
	t.Helper()
	home := harness.TempDir(t)
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(chromium(t)), chromedp.UserDataDir(home + "/profile"), chromedp.WindowSize(1280, 900),
		chromedp.NoInheritEnv, chromedp.Env("HOME="+home, "TMPDIR="+home, "PATH="+os.Getenv("PATH")),
		chromedp.StartTimeout(harness.Patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for flag := range strings.FieldsSeq(`headless disable-gpu disable-quic no-first-run disable-background-networking
		disable-component-update disable-sync`) {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*harness.Patience)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Source == "security") {
				t.Errorf("the browser's console: %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		closeTab()
		stopBrowser()
		cancel()
		<-done
	})
	return &tab{t, ctx}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	harness.Must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *tab) open(address string) { b.t.Helper(); b.do(chromedp.Navigate(address)) }

// press sends each key with its text, as a keyboard does. chromedp's own KeyEvent sends the text apart, and so types it
// even when the page has taken the key for a shortcut.
func (b *tab) press(keys string, modifiers ...chromedp.Modifier) {
	b.t.Helper()
	for _, r := range keys {
		key := kb.Keys[r]
		event := input.DispatchKeyEventParams{Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows}
		for _, m := range modifiers {
			event.Modifiers |= int64(m)
		}
		for _, event.Type = range []input.DispatchKeyEventType{"keyDown", "keyUp"} {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, event)
			harness.Must(b.t, err)
		}
	}
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.has(selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func eval[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	harness.Must(b.t, err)
	return value
}

// until waits for an expression to hold on a page that has loaded. An error may only mean that one is loading.
func (b *tab) until(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	for end := time.Now().Add(harness.Patience); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if ok, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+expression+")")); ok {
			return
		}
	}
	b.t.Fatalf("it never held that %s; the page reads:\n%.3000s", expression, eval[string](b, "document.body.innerText"))
}

// has waits until an element is shown, and holds these texts.
func (b *tab) has(selector string, texts ...string) {
	b.t.Helper()
	b.until("document.querySelector(%q).checkVisibility()", selector)
	for _, text := range texts {
		b.until("document.querySelector(%q).innerText.includes(%q)", selector, text)
	}
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return eval[int](b, "document.querySelectorAll(%q).length", selector)
}
