package apply_test

import (
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/apply"
	"github.com/tenon-runtime/tenon/shared/workspace/stage"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
	"github.com/tenon-runtime/tenon/test/harness"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

func TestMain(m *testing.M) {
	// Defaults only: the command line is parsed later.
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30")
	Main(m)
}

// Few names, so that files, folders and links often take each other's places.
var (
	paths = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "a.b", "a b\n", "\xff*"}), 1, 3), func(names []string) string {
		return strings.Join(names, "/")
	})
	contents = rapid.Custom(func(t *rapid.T) string {
		if rapid.IntRange(0, 4).Draw(t, "kind") == 4 {
			return Link(rapid.SampledFrom([]string{"a", "b", "..", "../a", "/absent"}).Draw(t, "target"))
		}
		mode := rapid.SampledFrom([]fs.FileMode{0o644, 0o755, 0o600, 0o444, 0o777}).Draw(t, "mode")
		return Mode(mode, string(rapid.SliceOfN(rapid.Byte(), 0, 2).Draw(t, "bytes")))
	})
)

// edit returns files with some removed, and some written over whatever is in their way.
func edit(t *rapid.T, files Files) Files {
	files = files.With(nil)
	for range rapid.IntRange(1, 8).Draw(t, "edits") {
		path := paths.Draw(t, "path")
		if len(files) > 0 && rapid.Bool().Draw(t, "existing") {
			path = rapid.SampledFrom(slices.Sorted(maps.Keys(files))).Draw(t, "path")
		}
		maps.DeleteFunc(files, func(other, _ string) bool {
			return strings.HasPrefix(other+"/", path+"/") || strings.HasPrefix(path, other+"/")
		})
		if rapid.IntRange(0, 3).Draw(t, "remove") < 3 {
			files[path] = contents.Draw(t, "content")
		}
	}
	return files
}

// Each change goes the whole way: made in a reused stage, read from it, applied to the workspace, and undone.
func TestRandomChangesLandAndUndoExactly(t *testing.T) {
	harness.Slow(t)
	t.Parallel()
	scratch := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		top, err := os.MkdirTemp(scratch, "")
		Must(t, err)
		dir, versions := filepath.Join(top, "work"), []Files{edit(t, nil)}
		Must(t, os.Mkdir(dir, 0o755))
		Write(t, dir, versions[0])
		if rapid.Bool().Draw(t, "git") {
			Git(t, dir, "init", "--template=")
		}
		pool, err := stage.NewPool(filepath.Join(top, "stages"), stage.DefaultMaxBytes)
		Must(t, err)
		warm := tree.NewScanner(dir, "")
		look := func(want Files) *tree.Snapshot {
			Expect(t, dir, want)
			if rapid.IntRange(0, 3).Draw(t, "age") == 0 {
				time.Sleep(35 * time.Millisecond) // only stamps this old are trusted by the next scan
			}
			incremental, err := warm.Scan(t.Context())
			Must(t, err)
			fresh, err := tree.NewScanner(dir, "").Scan(t.Context())
			Must(t, err)
			if incremental.Hash() != fresh.Hash() {
				t.Fatalf("the incremental scan differs at %q", tree.Diff(fresh, incremental).Paths())
			}
			return incremental
		}

		first := look(versions[0])
		state := first
		for i := range 2 {
			versions = append(versions, edit(t, versions[i]))
			want, blobs := Change(t, versions[i], versions[i+1])
			st, err := pool.Acquire(t.Context(), stage.Request{Base: state, Change: want, Fetch: blobs})
			Must(t, err)
			Expect(t, st.Dir, versions[i+1])
			c, fetch, err := st.Change(t.Context())
			if err != nil || c.Hash() != want.Hash() {
				t.Fatalf("the stage gave %q, %v; want %q", c.Encode(), err, want.Encode())
			}
			candidate, err := state.Admit(t.Context(), c, fetch)
			Must(t, err)
			Must(t, apply.Apply(dir, c, blobs))
			Must(t, st.Release())
			if state = look(versions[i+1]); state.Hash() != candidate.Hash() {
				t.Fatalf("the workspace differs from the candidate at %q", tree.Diff(candidate, state).Paths())
			}
		}
		for i := 1; i >= 0; i-- {
			c, blobs := Change(t, versions[i], versions[i+1])
			Must(t, apply.Apply(dir, c.Reverse(), blobs))
			state = look(versions[i])
		}
		if state.Hash() != first.Hash() {
			t.Fatalf("undo gave %s, want %s", state.Hash(), first.Hash())
		}
	})
}
