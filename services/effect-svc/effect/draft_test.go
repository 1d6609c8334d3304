package effect

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

func sample(t *testing.T) *tree.Snapshot {
	t.Helper()
	dir := t.TempDir()
	err := errors.Join(os.Mkdir(dir+"/d", 0o755), os.WriteFile(dir+"/d/a", []byte("a\n"), 0o644),
		os.WriteFile(dir+"/run", []byte("old\n"), 0o700), os.Symlink(filepath.Dir(dir), dir+"/out"))
	state, scanErr := tree.NewScanner(dir, "").Scan(t.Context())
	if err := errors.Join(err, scanErr); err != nil {
		t.Fatal(err)
	}
	return state
}

func write(name string) edits { return edits{files: map[string][]byte{name: []byte("new\n")}} }

const (
	createD = "--- /dev/null\n+++ b/d\n@@ -0,0 +1 @@\n+file\n"
	removeA = "--- a/d/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"
)

func TestEditsBecomeAChangeWithBothSides(t *testing.T) {
	made, _, err := workOut(t.Context(), startOf(sample(t)), edits{
		files: write("./run").files,
		patch: []byte(removeA + createD + "--- a/run\n+++ b/run\n@@ -1 +1 @@\n-new\n+newer\n"),
	})
	if err != nil || !slices.Equal(made.change.Paths(), []string{"d", "d/a", "run"}) {
		t.Fatal(made.change.Paths(), err)
	}
	var contents []string
	for _, entry := range made.change.Contents() {
		content, err := entry.Content(made.contents)
		if contents = append(contents, string(content)); err != nil {
			t.Error(err)
		}
	}
	if !slices.Equal(contents, []string{"file\n", "a\n", "old\n", "newer\n"}) || made.candidate.Lookup("run").Mode != 0o700 {
		t.Errorf("contents %q, mode %v", contents, made.candidate.Lookup("run").Mode)
	}
}

func TestEditsThatCannotBeMade(t *testing.T) {
	base := sample(t)
	for name, c := range map[string]struct {
		edits
		want protocol.Reason
	}{
		"a file over a folder":        {write("d"), protocol.ReasonBadPatch},
		"a patch over a full folder":  {edits{patch: []byte(createD)}, protocol.ReasonBadPatch},
		"a file under a file":         {write("run/x"), protocol.ReasonBadPatch},
		"a file over a link":          {write("out"), protocol.ReasonOutOfScope},
		"a file through a link":       {write("out/x"), protocol.ReasonOutOfScope},
		"a patch through a link":      {edits{patch: []byte("--- /dev/null\n+++ b/out/x\n@@ -0,0 +1 @@\n+x\n")}, protocol.ReasonOutOfScope},
		"a patch with other contents": {edits{patch: []byte("--- a/run\n+++ b/run\n@@ -1 +1 @@\n-other\n+x\n")}, protocol.ReasonBadPatch},
	} {
		_, _, err := workOut(t.Context(), startOf(base), c.edits)
		if p, ok := errors.AsType[*protocol.Problem](err); !ok || p.Reason != c.want {
			t.Errorf("%s: got %#v", name, err)
		}
	}
}

func startOf(workspace *tree.Snapshot) start { return startAt(merge.PileOn(workspace, workspace.Read)) }
