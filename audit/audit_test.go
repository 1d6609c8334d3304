package audit_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"golang.org/x/mod/sumdb/note"

	"github.com/tenon-runtime/tenon/audit"
)

// golden is an export of format 1, which every release must pass. test/e2e/proof wrote it, and forges copies of its like.
const golden = "testdata/export-1"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return data
}

func run(t *testing.T, dir string, options audit.Options) *audit.Report {
	t.Helper()
	report, err := audit.Dir(t.Context(), dir, options)
	must(t, err)
	return report
}

func broke(report *audit.Report, rule, saying string) bool {
	return !report.OK && slices.ContainsFunc(report.Problems, func(p audit.Problem) bool { return p.Rule == rule && strings.Contains(p.Message, saying) })
}

// copied is a copy of the golden export, for a test to damage.
type copied struct {
	t   *testing.T
	dir string
}

func newCopy(t *testing.T) copied {
	c := copied{t, filepath.Join(t.TempDir(), "export")}
	must(t, os.CopyFS(c.dir, os.DirFS(golden)))
	return c
}

func (c copied) path(name string) string { return filepath.Join(c.dir, name) }

func (c copied) write(name string, data []byte) { must(c.t, os.WriteFile(c.path(name), data, 0o600)) }

func (c copied) remove(name string) { must(c.t, os.RemoveAll(c.path(name))) }

func (c copied) replace(name, old, with string, times int) {
	c.write(name, bytes.Replace(read(c.t, c.path(name)), []byte(old), []byte(with), times))
}

func (c copied) lines(edit func([]string) []string) {
	c.write("ledger.jsonl", []byte(strings.Join(edit(slices.Collect(strings.Lines(string(read(c.t, c.path("ledger.jsonl")))))), "")))
}

func (c copied) blob() string {
	names, err := fs.Glob(os.DirFS(c.dir), "blobs/*")
	must(c.t, err)
	return names[0]
}

// resign signs the same root with a new key, and returns that.
func (c copied) resign() string {
	private, public, err := note.GenerateKey(rand.Reader, "tenon-ledger")
	must(c.t, err)
	signer, err := note.NewSigner(private)
	must(c.t, err)
	text, _, _ := strings.Cut(string(read(c.t, c.path("checkpoint"))), "\n\n")
	signed, err := note.Sign(&note.Note{Text: text + "\n"}, signer)
	must(c.t, err)
	c.write("checkpoint", signed)
	return public
}

func TestTheGoldenExportPasses(t *testing.T) {
	report := run(t, golden, audit.Options{})
	if !report.OK || report.Tasks != 8 || report.Approvals != (audit.Approvals{Signed: 2, Attested: 1, Policy: 1}) ||
		len(report.Unresolved) != 1 || !strings.Contains(report.Unresolved[0].Message, "approval_needed") {
		t.Error(report)
	}
	if report.Anchored || !strings.Contains(report.String(), "unanchored") {
		t.Errorf("with nothing from outside, it does not say that it is unanchored:\n%s", report)
	}
}

func TestDamageIsNamed(t *testing.T) {
	const ledger = "ledger.jsonl"
	edit := func(old, with string) func(copied) { return func(c copied) { c.replace(ledger, old, with, 1) } }
	holding := func(text string) func(copied) { return func(c copied) { c.write(ledger, []byte(text)) } }
	pipe := func(c copied, name string) { c.remove(name); must(c.t, syscall.Mkfifo(c.path(name), 0o600)) }
	for _, d := range []struct {
		name, rule, saying string
		damage             func(copied)
	}{
		{"a changed blob", "blob", "does not have the hash", func(c copied) { c.write(c.blob(), []byte("other")) }},
		{"a missing blob", "blob", "missing", func(c copied) { c.remove(c.blob()) }},
		{"a huge blob", "blob", "larger than any", func(c copied) { must(c.t, os.Truncate(c.path(c.blob()), 1<<36)) }},
		{"a pipe for a blob", "blob", "not a regular file", func(c copied) { pipe(c, c.blob()) }},
		{"a pipe for the blobs", "blob", "not a folder", func(c copied) { pipe(c, "blobs") }},
		{"a cut tail", "checkpoint", "tail was cut", func(c copied) { c.lines(func(l []string) []string { return l[:len(l)-3] }) }},
		{"a cut line", "format", "cut short", func(c copied) { must(c.t, os.Truncate(c.path(ledger), 5001)) }},
		{"an added line", "checkpoint", "were added", func(c copied) { c.lines(func(l []string) []string { return append(l, l[1]) }) }},
		{"a removed line", "chain", "is due", func(c copied) { c.lines(func(l []string) []string { return slices.Delete(l, 4, 5) }) }},
		{"an altered line", "chain", "prev", edit("not now", "not yet")},
		{"an altered last line", "checkpoint", "root", func(c copied) {
			c.lines(func(l []string) []string { return append(l[:len(l)-1], strings.Replace(l[len(l)-1], "{", "{ ", 1)) })
		}},
		{"a joint behind a broken chain", "acceptance", "not recorded", edit(`"approvers":["reviewer",`, `"approvers":["bot",`)},
		{"another key's signature", "checkpoint", "not signed by", func(c copied) { c.resign() }},
		{"another key", "checkpoint", "ledger.pub is not", func(c copied) { c.write("ledger.pub", []byte(c.resign())) }},
		{"no checkpoint", "checkpoint", "interrupted", func(c copied) { c.remove("checkpoint") }},
		{"a huge checkpoint", "checkpoint", "limit", func(c copied) { must(c.t, os.Truncate(c.path("checkpoint"), 1<<36)) }},
		{"no key", "checkpoint", "missing", func(c copied) { c.remove("ledger.pub") }},
		{"no ledger", "format", "not an export", func(c copied) { c.remove(ledger) }},
		{"a pipe for the ledger", "format", "not a regular file", func(c copied) { pipe(c, ledger) }},
		{"a huge line", "format", "longer than any", func(c copied) { must(c.t, os.Truncate(c.path(ledger), 1<<36)) }},
		{"an empty ledger", "format", "empty", holding("")},
		{"a flood of blank lines", "format", "not a JSON object", holding(strings.Repeat("\n", 1<<22))},
		{"another program's log", "format", "not an event", holding(`{"level":"info","msg":"hello"}` + "\n")},
		{"deep nesting", "format", "nested", holding(`{"data":` + strings.Repeat("[", 1<<20) + "\n")},
		{"a later format", "format", "newer Tenon", edit(`"v":1`, `"v":2`)},
		{"a later kind", "format", "newer Tenon", edit(`"actor.added"`, `"actor.renamed"`)},
		{"a field given twice", "format", "twice", edit(`"verdict":`, `"verdict":"fail","verdict":`)},
		{"a field in other case", "format", "lower case", edit(`"verdict":`, `"Verdict":`)},
		{"a field with an escape", "format", "lower case", edit(`"verdict":`, `"verdic\u0074":`)},
		{"CRLF", "format", "converted", func(c copied) { c.replace(ledger, "\n", "\r\n", -1) }},
		{"a byte order mark", "format", "converted", edit("{", "\uFEFF{")},
		{"a damaged list of requests", "format", "not the number", func(c copied) { c.write("unanswered", []byte("all\n")) }},
		{"codes for a terminal", "request", `\x1b`, edit(`"verb":"actor.add"`, `"verb":"\u001b[2J\u202e"`)},
	} {
		t.Run(d.name, func(t *testing.T) {
			c := newCopy(t)
			d.damage(c)
			report := run(t, c.dir, audit.Options{})
			if !broke(report, d.rule, d.saying) || !printable(report) {
				t.Errorf("want %s: %q; got:\n%q", d.rule, d.saying, report)
			}
		})
	}
}

func printable(report *audit.Report) bool {
	return !strings.ContainsFunc(report.String(), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}

func TestWhatTheReaderBrings(t *testing.T) {
	kept := newCopy(t)
	for _, name := range []string{"ledger.pub", "checkpoint"} {
		kept.write(name, []byte("\uFEFF"+strings.ReplaceAll(string(read(t, golden, name)), "\n", "\r\n")+"\r\n"))
	}
	key, checkpoint := audit.Options{KeyFile: kept.path("ledger.pub")}, audit.Options{CheckpointFile: kept.path("checkpoint")}
	if report := run(t, golden, key); !report.OK || !report.Anchored {
		t.Errorf("with its key, as an editor saved it:\n%s", report)
	}
	if report := run(t, golden, checkpoint); !report.OK || !report.Anchored || report.Extends != report.Events {
		t.Errorf("with its checkpoint, as an editor saved it:\n%s", report)
	}
	rewritten, shorter := newCopy(t), newCopy(t)
	rewritten.replace("ledger.jsonl", "not now", "not yet", 1)
	shorter.lines(func(l []string) []string { return l[:9] })
	for dir, saying := range map[string]string{rewritten.dir: "history was rewritten", shorter.dir: "history was cut"} {
		if report := run(t, dir, checkpoint); !broke(report, "checkpoint", saying) || report.Anchored || report.Extends != 0 {
			t.Errorf("want %q; got:\n%s", saying, report)
		}
	}
	kept.write("ledger.pub", []byte(kept.resign()))
	for _, foreign := range []audit.Options{key, checkpoint} {
		if report := run(t, golden, foreign); !broke(report, "checkpoint", "another ledger") || report.Anchored {
			t.Errorf("with %+v:\n%s", foreign, report)
		}
	}
	for _, unusable := range []audit.Options{{KeyFile: kept.path("checkpoint")}, {CheckpointFile: kept.path("ledger.pub")}, {KeyFile: kept.path("none")}} {
		if report, err := audit.Dir(t.Context(), golden, unusable); err == nil {
			t.Errorf("%+v was passed over:\n%s", unusable, report)
		}
	}
}

func TestAnAuditCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if report, err := audit.Dir(ctx, golden, audit.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", report, err)
	}
}
