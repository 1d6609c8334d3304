package restore_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/blobstore"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/journal"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/checkpoint"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/restore"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/natstest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const blob = "a blob"

type rig struct {
	*testing.T
	env     service.Env
	journal *journal.Journal
	export  string
	lines   []byte
}

func newRig(t *testing.T) rig {
	t.Parallel()
	r := rig{T: t, env: natstest.Start(t).Env(t, "ledger-svc"), export: t.TempDir()}
	var tree checkpoint.Frontier
	for seq := range 300 {
		line := fmt.Appendf(nil, `{"seq":%d,"data":"%0900d"}`, seq+1, 0)
		tree.Append(line)
		r.lines = append(append(r.lines, line...), '\n')
	}
	keeper, err := checkpoint.Open(t.TempDir())
	check(t, err)
	signed, err := keeper.Sign(tree)
	check(t, err)
	check(t, os.Mkdir(filepath.Join(r.export, "blobs"), 0o700))
	r.write("ledger.jsonl", r.lines)
	r.write("checkpoint", []byte(signed))
	r.write("ledger.pub", []byte(keeper.Key()+"\n"))
	r.write(blobFile(), []byte(blob))
	r.journal, err = journal.Open(t.Context(), r.env.Conn, 1)
	check(t, err)
	return r
}

func blobFile() string { return "blobs/" + protocol.HashOf([]byte(blob)).Hex() }

func (r rig) write(name string, data []byte) {
	check(r, os.WriteFile(filepath.Join(r.export, name), data, 0o600))
}

func (r rig) load() error { return restore.Load(r.Context(), r.env, r.export) }

func (r rig) want(lines []byte, marked bool) {
	r.Helper()
	var stored []byte
	check(r, r.journal.Replay(r.Context(), 1, func(_ uint64, commit []byte) error {
		stored = append(stored, commit...)
		return nil
	}))
	_, err := os.Stat(filepath.Join(r.env.Dir, restore.Marker))
	if !bytes.Equal(stored, lines) || (err == nil) != marked {
		r.Errorf("the stream has %d bytes, want %d; the marker: %v", len(stored), len(lines), err)
	}
}

func TestAnExportIsLoadedByteForByte(t *testing.T) {
	r := newRig(t)
	r.write("ledger.jsonl", append(bytes.ReplaceAll(r.lines, []byte("\n"), []byte("\r\n")), '\n'))
	check(t, r.load())
	r.want(r.lines, true)
	store, err := blobstore.Open(t.Context(), r.env.Conn, 1)
	check(t, err)
	if got, err := store.Get(t.Context(), protocol.HashOf([]byte(blob))); string(got) != blob {
		t.Errorf("the blob is %q: %v", got, err)
	}
}

func TestAnInterruptedLoadCarriesOn(t *testing.T) {
	r := newRig(t)
	check(t, r.load())
	first, err := r.journal.Get(t.Context(), 1)
	check(t, err)

	r.env = natstest.Start(t).Env(t, "ledger-svc")
	r.journal, err = journal.Open(t.Context(), r.env.Conn, 1)
	check(t, err)
	check(t, r.journal.Append(t.Context(), 1, first))
	check(t, r.load())
	r.want(r.lines, true)
}

func TestALedgerIsNeverOverwritten(t *testing.T) {
	r := newRig(t)
	check(t, r.journal.Append(t.Context(), 1, []byte("{}\n")))
	if err := r.load(); !errors.Is(err, restore.ErrNotEmpty) {
		t.Errorf("got %v", err)
	}
	r.want([]byte("{}\n"), false)
}

func TestADamagedExportLoadsNoEvent(t *testing.T) {
	for name, damage := range map[string]func(rig){
		"cut":     func(r rig) { r.write("ledger.jsonl", r.lines[:bytes.IndexByte(r.lines, '\n')+1]) },
		"altered": func(r rig) { r.write("ledger.jsonl", bytes.Replace(r.lines, []byte("00"), []byte("01"), 1)) },
		"note":    func(r rig) { r.write("checkpoint", nil) },
		"blob":    func(r rig) { r.write(blobFile(), nil) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			if damage(r); r.load() == nil {
				t.Error("it was loaded")
			}
			r.want(nil, false)
		})
	}
}
