package listings

import (
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/workspace/tree"
	"github.com/tenon-runtime/tenon/test/treetest"
)

func scan(t testing.TB, files treetest.Files) *tree.Snapshot {
	t.Helper()
	state, err := tree.NewScanner(treetest.Write(t, t.TempDir(), files), "").Scan(t.Context())
	treetest.Must(t, err)
	return state
}

func open(dir string) *Store { return Open(dir, slog.New(slog.DiscardHandler)) }

func TestAListingOutlivesItsStoreUnlessItIsDamaged(t *testing.T) {
	state := scan(t, treetest.Files{"a/b/caf\xc3\xa9": "text", "link": treetest.Link("a"), "empty": treetest.Mode(0o700, "")})
	other := scan(t, nil)
	s := open(t.TempDir())
	for _, kept := range []*tree.Snapshot{state, other} {
		s.Keep(kept)
		if s.Find(kept.Hash()) == nil {
			t.Fatal("a listing is not found at once")
		}
		s.Close()
		if found := open(s.dir).Find(kept.Hash()); found == nil || len(tree.Diff(kept, found)) > 0 {
			t.Fatalf("after a restart the listing is %v", found)
		}
	}

	treetest.Must(t, os.Rename(s.file(other.Hash()), s.file(state.Hash())))
	if s.Find(state.Hash()) != nil {
		t.Fatal("the listing of another state passes")
	}
	s.Keep(state)
	s.Close()
	if s.Find(state.Hash()) == nil {
		t.Fatal("a damaged listing is not written again")
	}
}

func TestTheListingsUsedLongestAgoGo(t *testing.T) {
	s := open(t.TempDir())
	s.limit.listings = 2
	var states []*tree.Snapshot
	for i := range 3 {
		states = append(states, scan(t, treetest.Files{"a": fmt.Sprint(i)}))
	}
	for i, state := range states[:2] {
		s.Keep(state)
		s.Close()
		treetest.Must(t, os.Chtimes(s.file(state.Hash()), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	s.Find(states[0].Hash())
	s.Keep(states[2])
	s.Close()
	for i, want := range []bool{true, false, true} {
		if kept := s.Find(states[i].Hash()) != nil; kept != want {
			t.Errorf("listing %d is kept: %t", i, kept)
		}
	}
}

func BenchmarkWriteALargeListing(b *testing.B) {
	files := treetest.Files{}
	for i := range 11_500 {
		files[fmt.Sprintf("folder%d/file%d.go", i/10, i)] = fmt.Sprint(i)
	}
	state, s := scan(b, files), open(b.TempDir())
	for b.Loop() {
		_ = os.Remove(s.file(state.Hash()))
		treetest.Must(b, s.write(state))
	}
	info, err := os.Stat(s.file(state.Hash()))
	treetest.Must(b, err)
	b.ReportMetric(float64(info.Size())/float64(len(files)), "B/file")
}
