package proof

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/tenon-runtime/tenon/audit"
	"github.com/tenon-runtime/tenon/test/harness"
)

// forger has an export and the ledger's signing key, so no hash and no signature can catch what it does.
//
// An event's seq is only its name here, and citations are by those names. The numbers are given out again on signing.
type forger struct {
	t      *testing.T
	files  fstest.MapFS
	events []*node
	// heirs says which event is cited in place of one that was dropped.
	heirs  map[string]string
	signer note.Signer
	// keyFile holds the public key, which the audit is given.
	keyFile string
}

func readExport(t testing.TB, dir string) fstest.MapFS {
	t.Helper()
	files := fstest.MapFS{}
	harness.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = &fstest.MapFile{}
			files[name].Data, err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

// newForger makes a key of its own the ledger's, from the first event on, since an export holds no private key.
func newForger(t *testing.T, export fstest.MapFS) *forger {
	t.Helper()
	private, public, err := note.GenerateKey(rand.Reader, "tenon-ledger")
	harness.Must(t, err)
	f := &forger{t: t, files: maps.Clone(export), heirs: map[string]string{}, keyFile: filepath.Join(t.TempDir(), "ledger.pub")}
	f.signer, err = note.NewSigner(private)
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(f.keyFile, []byte(public), 0o600))
	f.files["ledger.pub"] = &fstest.MapFile{Data: []byte(public + "\n")}
	for line := range strings.Lines(string(export["ledger.jsonl"].Data)) {
		f.events = append(f.events, parse(strings.TrimSpace(line)))
	}
	f.events[0].set("data.ledger_key", strconv.Quote(public))
	return f
}

// fork returns a forger with the same export. Events are shared until they are edited.
func (f *forger) fork(t *testing.T) *forger {
	return &forger{t, maps.Clone(f.files), slices.Clone(f.events), maps.Clone(f.heirs), f.signer, f.keyFile}
}

// find returns the first event of a kind that has these values at these paths.
func (f *forger) find(kind string, pairs ...string) *node {
	f.t.Helper()
	for _, e := range f.events {
		fits := e.text("kind") == kind
		for pair := range slices.Chunk(pairs, 2) {
			fits = fits && e.text(pair[0]) == pair[1]
		}
		if fits {
			return e
		}
	}
	f.t.Fatalf("the ledger has no %s with %q", kind, pairs)
	return nil
}

func (f *forger) request(answer *node) *node {
	return f.find("request.received", "seq", answer.text("data.request"))
}

func (f *forger) edit(e *node, pairs ...string) {
	f.events[slices.Index(f.events, e)] = e.clone().set(pairs...)
}

func (f *forger) drop(events ...*node) {
	for _, e := range events {
		f.heirs[e.text("seq")] = e.text("cause")
		f.events = slices.DeleteFunc(f.events, func(other *node) bool { return other == e })
	}
}

// insert puts an edited copy of model behind an event, and returns it.
func (f *forger) insert(behind, model *node, pairs ...string) *node {
	name := strconv.Itoa(1_000_000 + len(f.events) + len(f.heirs))
	e := model.clone().set("seq", name, "time", behind.at("time").value).set(pairs...)
	f.events = slices.Insert(f.events, slices.Index(f.events, behind)+1, e)
	return e
}

var citations = []string{"seq", "cause", "request", "decision", "basis", "call", "check", "checks", "action", "claim", "claims", "of", "original",
	"shared", "group", "id"}

// cite returns n with numbers in place of the names of events. It copies only what it changes.
func cite(n *node, citing bool, numbers map[string]string) *node {
	if number, named := numbers[n.value]; citing && named && number != n.value {
		return &node{name: n.name, value: number}
	}
	cited := n
	for i, part := range n.parts {
		cites := n.open == '[' && citing || slices.Contains(citations, part.name) || n.name == "origin" && part.name == "version"
		if changed := cite(part, cites, numbers); changed != part {
			if cited == n {
				cited = &node{open: n.open, name: n.name, parts: slices.Clone(n.parts)}
			}
			cited.parts[i] = changed
		}
	}
	return cited
}

func actionFingerprint(request *node) []byte {
	return fmt.Appendf(nil, "%x", sha256.Sum256([]byte(request.at("data.body").clone().set("task", `""`, "decision", "").String())))
}

// renumbered returns the lines, with every citation mended.
func (f *forger) renumbered() [][]byte {
	numbers, moved := map[string]string{"0": "0"}, false
	for i, e := range f.events {
		numbers[e.text("seq")] = strconv.Itoa(i + 1)
		moved = moved || e.text("seq") != strconv.Itoa(i+1)
	}
	for name, heir := range f.heirs {
		for f.heirs[heir] != "" {
			heir = f.heirs[heir]
		}
		numbers[name] = numbers[heir]
	}
	var lines [][]byte
	var fingerprints [][2][]byte // an action's fingerprint covers the claims that it cites
	for _, e := range f.events {
		cited := e
		if moved {
			cited = cite(e, false, numbers)
		}
		if cited != e && e.at("data.body.claims") != nil {
			fingerprints = append(fingerprints, [2][]byte{actionFingerprint(e), actionFingerprint(cited)})
		}
		var line bytes.Buffer
		cited.encode(&line)
		lines = append(lines, line.Bytes())
		for _, pair := range fingerprints {
			if at := bytes.Index(line.Bytes(), pair[0]); at >= 0 {
				copy(line.Bytes()[at:], pair[1])
			}
		}
	}
	return lines
}

// signed chains the events again and signs them.
func (f *forger) signed() fstest.MapFS {
	var ledger bytes.Buffer
	var prev [sha256.Size]byte
	var leaves []tlog.Hash
	for _, line := range f.renumbered() {
		const member = `"prev":"`
		copy(line[bytes.Index(line, []byte(member))+len(member):], fmt.Sprintf("%x", prev))
		prev, leaves = sha256.Sum256(line), append(leaves, tlog.RecordHash(line))
		ledger.Write(append(line, '\n'))
	}
	checkpoint, err := note.Sign(&note.Note{Text: fmt.Sprintf("tenon-ledger\n%d\n%s\n", len(leaves), root(leaves))}, f.signer)
	harness.Must(f.t, err)
	files := maps.Clone(f.files)
	files["ledger.jsonl"], files["checkpoint"] = &fstest.MapFile{Data: ledger.Bytes()}, &fstest.MapFile{Data: checkpoint}
	return files
}

// root follows the definition in RFC 6962.
func root(leaves []tlog.Hash) tlog.Hash {
	if len(leaves) == 1 {
		return leaves[0]
	}
	half := 1
	for 2*half < len(leaves) {
		half *= 2
	}
	return tlog.NodeHash(root(leaves[:half]), root(leaves[half:]))
}

func (f *forger) audit() *audit.Report {
	f.t.Helper()
	report, err := audit.FS(f.t.Context(), f.signed(), audit.Options{KeyFile: f.keyFile})
	harness.Must(f.t, err)
	return report
}

func broke(report *audit.Report, rule, saying string) bool {
	return !report.OK && slices.ContainsFunc(report.Problems, func(p audit.Problem) bool {
		return p.Rule == rule && strings.Contains(p.Message, saying)
	})
}
