package stage_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/stage"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

// timesIn returns the time of each file and folder outside .git.
func timesIn(t *testing.T, dir string) map[string]int64 {
	t.Helper()
	times := map[string]int64{}
	Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && !change.InGit(name) && name != "hollow/empty" {
			times[name] = info.ModTime().UnixNano()
		}
		return err
	}))
	return times
}

// A reset dates only the folders that it has stirred, or found with another time.
func TestAReusedStageHasTheWorkspacesTimes(t *testing.T) {
	for _, more := range []int{0, 250} {
		files := Files{"edited/a": "1", "littered/a": "1", "touched/a": "1", "gone/deep/a": "1", "hollow/a": "1", "nested/a": "1", "link": Link("x")}
		for i := range more {
			files[fmt.Sprint("many/", i)] = ""
		}
		dir := Repo(t, t.TempDir(), files)
		Repo(t, dir+"/nested", nil)
		Must(t, os.Mkdir(dir+"/hollow/empty", 0o755))
		then := time.Unix(1e9, 0)
		for name := range timesIn(t, dir) {
			Must(t, tree.SetTime(filepath.Join(dir, name), then))
		}
		pool, req := newPool(t, stage.DefaultMaxBytes), stage.Request{Base: scan(t, dir)}
		for use := range 2 {
			st := acquire(t, pool, req)
			if diff := cmp.Diff(timesIn(t, dir), timesIn(t, st.Dir)); diff != "" {
				t.Errorf("use %d, with %d more files (-workspace +stage):\n%s", use, more, diff)
			}
			Write(t, st.Dir, Files{"edited/a": "2", "littered/b": ""})
			Must(t, errors.Join(os.RemoveAll(st.Dir+"/gone/deep"), os.RemoveAll(st.Dir+"/many"), tree.SetTime(st.Dir+"/touched", time.Now())))
			Must(t, st.Release())
			// What is put there while it is idle is swept by the reset itself.
			Write(t, st.Dir, Files{"littered/c": ""})
			for _, name := range []string{".", "littered", "gone", "hollow", "nested"} {
				Must(t, tree.SetTime(filepath.Join(st.Dir, name), then))
			}
		}
	}
}

func TestAFolderThatIsReplacedIsNeverCopiedAsItWas(t *testing.T) {
	outside := Write(t, t.TempDir(), Files{"a": "1"})
	for _, instead := range []Files{{}, {"d": "1"}, {"d": Link(outside)}, {"d/a": Link(outside + "/a")}, {"d/a/b": ""}, {"d/a": "11"}} {
		dir := Write(t, t.TempDir(), Files{"d/a": "1"})
		req := stage.Request{Base: scan(t, dir)}
		Must(t, os.RemoveAll(dir+"/d"))
		Write(t, dir, instead)
		if _, err := newPool(t, stage.DefaultMaxBytes).Acquire(t.Context(), req); !errors.As(err, new(*change.MovedError)) {
			t.Errorf("%q: got %v", instead, err)
		}
	}
}
