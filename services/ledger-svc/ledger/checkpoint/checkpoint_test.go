package checkpoint_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/checkpoint"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheFrontierAgreesWithAWholeTree(t *testing.T) {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	var f checkpoint.Frontier
	for n := range int64(130) {
		want, err := tlog.TreeHash(n, reader)
		check(t, err)
		before, line := f.Clone(), fmt.Append(nil, n)
		f.Append(line)
		if before.Root() != want {
			t.Fatalf("the root of %d leaves is %v, want %v", n, before.Root(), want)
		}
		more, err := tlog.StoredHashes(n, line, reader)
		check(t, err)
		stored = append(stored, more...)

		saved, err := json.Marshal(f)
		check(t, err)
		f = checkpoint.Frontier{}
		check(t, json.Unmarshal(saved, &f))
	}
}

func TestANoteIsKeptAndOnlyItsKeyOpensIt(t *testing.T) {
	dir := t.TempDir()
	k, err := checkpoint.Open(dir)
	check(t, err)
	if size, _, err := k.Last(); size != 0 || err != nil {
		t.Fatal(size, err)
	}
	var f checkpoint.Frontier
	f.Append([]byte("{}"))
	signed, err := k.Sign(f)
	check(t, err)
	if want := "tenon-ledger\n1\n" + tlog.RecordHash([]byte("{}")).String() + "\n\n"; !strings.HasPrefix(signed, want) {
		t.Errorf("the note is %q", signed)
	}
	check(t, k.Save(signed))

	k, err = checkpoint.Open(dir)
	check(t, err)
	if size, root, err := k.Last(); size != 1 || root != f.Root() || err != nil {
		t.Error(size, root, err)
	}
	check(t, k.Save(strings.Replace(signed, "\n1\n", "\n0\n", 1)))
	if _, _, err := k.Last(); err == nil {
		t.Error("an altered note was believed")
	}

	check(t, os.WriteFile(filepath.Join(dir, "ledger.key"), []byte("PRIVATE+KEY"), 0o600))
	if _, err := checkpoint.Open(dir); err == nil {
		t.Error("a damaged key was replaced or used")
	}
}
