package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/natstest"
)

var (
	lines = []string{
		`{"seq":1,"kind":"request.received","data":{}}`, `{"seq":2,"kind":"request.received","data":{}}`,
		`{"seq":3,"kind":"request.refused","data":{"request":1}}`, `{"seq":4,"kind":"request.refused","data":{"request":2}}`,
	}
	sound, rotten = []byte("a blob in several chunks"), []byte("a blob that has rotted")
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ledger answers in pages of one and chunks of five bytes, and goes wrong in ways that a real one cannot be made to.
type ledger struct {
	signed protocol.Seq
	blobs  []protocol.Hash
}

func (l ledger) answer(verb protocol.Verb, body []byte) any {
	var r struct{ After, Offset int }
	_ = json.Unmarshal(body, &r)
	switch {
	case verb == protocol.VerbLedgerExport:
		return protocol.Checkpoint{Size: l.signed, Note: "note\n", Key: "key"}
	case verb == protocol.VerbLogRead && r.After < len(lines):
		return protocol.Log{Events: []json.RawMessage{json.RawMessage(lines[r.After])}}
	case verb == protocol.VerbBlobList:
		return protocol.BlobList{Blobs: l.blobs[r.After : r.After+1], More: uint64((r.After + 1) % len(l.blobs))}
	case verb == protocol.VerbBlobGet:
		return protocol.Blob{Data: sound[r.Offset:min(r.Offset+5, len(sound))], Size: int64(len(sound))}
	}
	return protocol.Log{}
}

func (l ledger) export(t *testing.T) (dir string, err error) {
	server := natstest.Start(t)
	conn := server.Env(t, work.Principal(work.Ledger)).Conn
	const prefix = "tenon.cmd.owner."
	_, err = conn.Subscribe(prefix+">", func(m *nats.Msg) {
		reply, _ := json.Marshal(l.answer(protocol.Verb(strings.TrimPrefix(m.Subject, prefix)), m.Data))
		_ = m.Respond(reply)
	})
	must(t, errors.Join(err, conn.Flush()))
	server.Actor(t, protocol.Operator)
	seed, err := server.Home.ActorSeed(protocol.Operator)
	must(t, err)
	c, err := client.Connect(client.Config{URL: server.URL, Seed: seed})
	must(t, err)
	defer c.Close()
	dir = filepath.Join(t.TempDir(), "export")
	return dir, Write(t.Context(), c, dir, nil)
}

func TestAnExportStopsAtItsCheckpointAndOutlivesARottenBlob(t *testing.T) {
	dir, err := ledger{3, []protocol.Hash{protocol.HashOf(rotten), protocol.HashOf(sound)}}.export(t)
	if !errors.Is(err, ErrBlobsLost) || !strings.Contains(err.Error(), protocol.HashOf(rotten).Hex()) {
		t.Errorf("got %v, want the rotten blob named", err)
	}
	for name, want := range map[string][]byte{
		ledgerFile: []byte(strings.Join(lines[:3], "\n") + "\n"), unansweredFile: []byte("2\n"), checkpointFile: []byte("note\n"), keyFile: []byte("key\n"),
		"blobs/" + protocol.HashOf(sound).Hex(): sound, "blobs/" + protocol.HashOf(rotten).Hex(): nil, partialFile: nil,
	} {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(got, want) {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestAnExportThatFailsLeavesNothing(t *testing.T) {
	for name, l := range map[string]ledger{
		"fewer events than were signed": {5, []protocol.Hash{protocol.HashOf(sound)}},
		"a blob with a path for a name": {4, []protocol.Hash{protocol.HashOf(sound), "../outside"}},
	} {
		dir, err := l.export(t)
		if left, _ := os.ReadDir(filepath.Dir(dir)); err == nil || len(left) > 0 {
			t.Errorf("%s: got %v, and left %v", name, err, left)
		}
	}
}
