package web

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/patch"
)

type blobs map[protocol.Hash][]byte

func (b blobs) Blob(_ context.Context, _ protocol.TaskID, hash protocol.Hash) ([]byte, error) {
	if data, ok := b[hash]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

func (b blobs) file(text string, mode fs.FileMode) *change.Entry {
	entry := change.FileEntry([]byte(text), mode)
	b[entry.Hash] = []byte(text)
	return entry
}

func (b blobs) page(t *testing.T, address string, files ...change.File) *diffView {
	t.Helper()
	c, err := change.New(files...)
	if err != nil {
		t.Fatal(err)
	}
	b[c.Hash()] = c.Encode()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	page, err := loadDiff(t.Context(), b, protocol.Result{Change: c.Hash()}, u.Query())
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestPagesHoldEveryLineOnce(t *testing.T) {
	b := blobs{}
	var files []change.File
	var want []string
	for i := range pageFiles + 50 {
		lines := 1
		if i == 3 {
			lines = 2*pageRows + 7
		}
		var text strings.Builder
		for n := range lines {
			want = append(want, fmt.Sprintf("%d:%d", i, n))
			text.WriteString(want[len(want)-1] + "\n")
		}
		files = append(files, change.File{Path: fmt.Sprintf("f%03d", i), After: b.file(text.String(), 0o644)})
	}
	var got []string
	pages := 0
	for next := "?"; next != ""; pages++ {
		page := b.page(t, next, files...)
		if !page.Paged || page.rows > pageRows || len(page.Files) > pageFiles {
			t.Fatalf("page %d: paged %v, with %d rows of %d files", pages, page.Paged, page.rows, len(page.Files))
		}
		for _, file := range page.Files {
			for _, r := range file.Rows {
				if r.Op == patch.Add {
					got = append(got, r.Text)
				}
			}
		}
		next = page.Next
	}
	if pages != 4 || !slices.Equal(got, want) {
		t.Errorf("%d pages hold %d lines, want 4 with %d in order", pages, len(got), len(want))
	}

	second := b.page(t, "?", files...).Next
	if page := b.page(t, second, files[1:]...); !page.Replaced || page.First != 1 || page.Files[0].Rows[0].Op != "" {
		t.Errorf("a later page of another change: replaced %v, from file %d", page.Replaced, page.First)
	}
}

func TestDiffSaysWhatLinesCannotShow(t *testing.T) {
	b := blobs{}
	huge := &change.Entry{Type: change.TypeFile, Mode: 0o644, Hash: protocol.HashOf(nil), Size: maxFileBytes + 1}
	b.file("/etc/passwd", 0)
	for name, c := range map[string]struct {
		before, after *change.Entry
		want          string
		omits         bool
	}{
		"a mode alone":    {b.file("x\n", 0o644), b.file("x\n", 0o666), "mode 644 → mode 666", false},
		"an executable":   {nil, b.file("x\n", 0o755), "mode 755", false},
		"a link":          {nil, change.LinkEntry("/etc/passwd"), "symbolic link", false},
		"CRLF throughout": {b.file("a\r\n", 0o644), b.file("b\r\n", 0o644), "CRLF line endings", false},
		"a new CR":        {b.file("a\n", 0o644), b.file("a\r\n", 0o644), "U+000D", false},
		"a last CR":       {b.file("a\r\nb", 0o644), b.file("a\r\nb\r", 0o644), "U+000D", false},
		"no last newline": {b.file("a\n", 0o644), b.file("a", 0o644), "No newline", false},
		"binary":          {nil, b.file("\x00\x01", 0o644), "Binary: 0 bytes before, 2 bytes after", true},
		"a long line":     {nil, b.file(strings.Repeat("x", maxLineBytes+5), 0o644), "goes on for 5 bytes", true},
		"a huge file":     {huge, nil, "Too large to show here", true},
	} {
		page := b.page(t, "?", change.File{Path: "f", Before: c.before, After: c.after})
		var html strings.Builder
		if err := templates().ExecuteTemplate(&html, "diff", taskView{Diff: page}); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(html.String(), c.want) || page.Omits != c.omits {
			t.Errorf("%s: omits %v, and %q should be in:\n%.2000s", name, page.Omits, c.want, html.String())
		}
	}
}
