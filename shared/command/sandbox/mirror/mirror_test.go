package mirror

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// describe returns all that a command could tell of a tree.
func describe(t *testing.T, top string) map[string]string {
	t.Helper()
	all := map[string]string{}
	must(t, filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		must(t, err)
		info, err := d.Info()
		must(t, err)
		text, _ := os.Readlink(path)
		if d.Type().IsRegular() {
			content, err := os.ReadFile(path)
			must(t, err)
			text = string(content)
		}
		all[path[len(top):]] = fmt.Sprint(info.Mode(), info.ModTime().UnixNano(), text)
		return nil
	}))
	return all
}

// settle waits until the files that are there can be vouched for.
func settle() { <-time.After(35 * time.Millisecond) }

// disturb makes one random edit, of a kind that keeps sizes and times where it can. Many fail, and that is no matter.
func disturb(r *rand.Rand, top, outside string) {
	pick := func() string {
		path := top
		for range 1 + r.IntN(3) {
			path += "/" + string(rune('a'+r.IntN(2)))
			if info, err := os.Lstat(path); err != nil || !info.IsDir() {
				break
			}
		}
		return path
	}
	path, other := pick(), pick()
	if _, err := os.Readlink(path); err == nil {
		_ = os.Remove(path)
	}
	switch r.IntN(8) {
	case 0, 1, 2:
		_ = os.WriteFile(path, fmt.Append(nil, r.IntN(10)), 0o644)
		_ = os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0))
	case 3:
		_ = os.RemoveAll(path)
		_ = os.MkdirAll(path, 0o755)
	case 4:
		_ = os.Rename(path, other)
	case 5:
		_ = os.Chmod(path, 0o700|fs.FileMode(r.IntN(0o100)))
	case 6:
		_ = os.RemoveAll(path)
		_ = os.Symlink(outside, path)
	case 7:
		_ = os.Link(path, other)
	}
}

func TestACopyEqualsItsSourceWhateverWasDoneToEither(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r, source, outside, target := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), t.TempDir(), t.TempDir()+"/copy"
			must(t, os.WriteFile(outside+"/a", []byte("outside"), 0o644))
			untouched := describe(t, outside)
			for round := range 12 {
				for range r.IntN(12) {
					disturb(r, source, outside)
				}
				settle()
				_, err := Renew(t.Context(), source, target, nil)
				must(t, err)
				if got, want := describe(t, target), describe(t, source); !maps.Equal(got, want) {
					t.Fatalf("round %d:\n got %q\nwant %q", round, got, want)
				}
				for range r.IntN(6) {
					disturb(r, target, outside)
				}
			}
			if !maps.Equal(describe(t, outside), untouched) {
				t.Error("a link was followed")
			}
		})
	}
}

// slow makes a renewal long enough for all that it writes to be vouched for.
type slow struct{ name string }

func (s slow) String() string           { return s.name }
func (slow) Link(_, text string) string { return text }
func (s slow) File(_ string, content []byte) []byte {
	<-time.After(110 * time.Millisecond)
	return append(content, s.name...)
}

func TestOnlyWhatChangedIsCopiedAgain(t *testing.T) {
	source, target := t.TempDir(), t.TempDir()+"/copy"
	for _, name := range []string{"kept", "forged", "updated"} {
		must(t, os.WriteFile(source+"/"+name, []byte("1"), 0o644))
	}
	must(t, syscall.Mkfifo(source+"/pipe", 0o644))
	renew := func(editor Editor, want map[string]string) {
		t.Helper()
		_, err := Renew(t.Context(), source, target, editor)
		must(t, err)
		got := map[string]string{}
		entries, _ := os.ReadDir(target)
		for _, e := range entries {
			content, _ := os.ReadFile(target + "/" + e.Name())
			got[e.Name()] = string(content)
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	settle()
	renew(slow{"x"}, map[string]string{"kept": "1x", "forged": "1x", "updated": "1x"})
	held, err := os.Open(target + "/kept") // so that its inode cannot be used again
	must(t, err)
	defer func() { _ = held.Close() }()
	for path, text := range map[string]string{target + "/forged": "2x", source + "/updated": "2"} {
		was, err := os.Stat(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte(text), 0o644))
		must(t, os.Chtimes(path, was.ModTime(), was.ModTime()))
	}
	settle()
	renew(slow{"x"}, map[string]string{"kept": "1x", "forged": "1x", "updated": "2x"})
	before, _ := held.Stat()
	if now, err := os.Stat(target + "/kept"); err != nil || !os.SameFile(before, now) {
		t.Error("a file that was right was copied again")
	}
	renew(nil, map[string]string{"kept": "1", "forged": "1", "updated": "2"})
}
