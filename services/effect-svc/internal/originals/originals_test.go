package originals

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
	"github.com/tenon-runtime/tenon/test/treetest"
)

func TestMain(m *testing.M) { treetest.Main(m) }

func nothingRecorded(protocol.Hash) ([]byte, error) { return nil, os.ErrNotExist }

func TestFilesStayReadableAfterTheWorkspaceLosesThem(t *testing.T) {
	large := strings.Repeat("x", maxFileBytes+1)
	dir, room := t.TempDir(), t.TempDir()
	treetest.Repo(t, dir, treetest.Files{"tracked": "in git", "modified": "old"})
	treetest.Write(t, dir, treetest.Files{"modified": "not in git", "untracked": "nor this", "large": large})
	// A scan vouches only for files that are not brand new.
	var base *tree.Snapshot
	for deadline, tracked := time.Now().Add(time.Minute), false; !tracked && time.Now().Before(deadline); {
		var err error
		base, err = tree.NewScanner(dir, "").Scan(t.Context())
		treetest.Must(t, err)
		_, _, tracked = inGit(base, base.Repositories(), "tracked")
	}
	state, err := New(room).Keep(base)
	treetest.Must(t, err)
	if left, _ := os.ReadDir(room); state.pack.size != int64(len("not in git"+"nor this")) || len(left) > 0 {
		t.Errorf("it copied %d bytes, and left %v", state.pack.size, left)
	}

	for name, want := range map[string]string{"tracked": "in git", "modified": "not in git", "untracked": "nor this"} {
		treetest.Must(t, os.Remove(filepath.Join(dir, name)))
		if got, err := state.Read(t.Context(), name, nothingRecorded); string(got) != want {
			t.Errorf("%s is %q: %v", name, got, err)
		}
	}

	treetest.Write(t, dir, treetest.Files{"large": "edited"})
	forged := func(protocol.Hash) ([]byte, error) { return []byte("other"), nil }
	if _, err := state.Read(t.Context(), "large", forged); !errors.As(err, new(*change.MovedError)) {
		t.Errorf("a file that nobody has gives %v", err)
	}
	recorded := func(protocol.Hash) ([]byte, error) { return []byte(large), nil }
	if got, err := state.Read(t.Context(), "large", recorded); string(got) != large {
		t.Errorf("a file that the record has gives %d bytes: %v", len(got), err)
	}
}
