//go:build release

package release

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const nightly = `id: nightly
objective: Keep the notes tidy
holder: bot
allow: [read, write, execute, accept]
write: ["**/*.txt"]
protect: [LICENSE.txt]
checks:
  - {file: notes.txt, lacks: TODO}
budget: {turns: 20}
expires: 8h
`

// largeLines is the length of a file that fits in no NATS message.
const largeLines = 1_250_000

// filled is a home that a release has worked in.
type filled struct {
	*harness.Stack
	// Each of these tasks has a workspace of its own.
	waiting, completed, failed, unresolved task
	export                                 string
}

type task struct{ id, dir string }

// finishNotes is the completed task. Its key finds it again.
var finishNotes = []string{"--key", "first", "--check", "grep -q done notes.txt", "--accept", "auto", "--", "sh", "-c", "echo done > notes.txt"}

func fill(t *testing.T, r release) filled {
	s := harness.Start(t, harness.Executable(r.binary(t, "cmd/tenon")))
	files := harness.TempDir(t)
	harness.WriteFiles(t, files, map[string]string{"nightly.yaml": nightly})
	s.Tenon("", "actor", "add", "bot").Want(0)
	s.Tenon(files, "directive", "open", "nightly.yaml").Want(0)
	start := func(workspace string, exit int, args ...string) task {
		dir := filepath.Join(files, workspace)
		harness.WriteFiles(t, dir, map[string]string{"notes.txt": "draft\n"})
		s.Tenon("", "workspace", "add", workspace, dir).Want(0)
		result := s.Tenon(dir, append([]string{"run", "--json"}, args...)...).Want(exit).Result()
		return task{id: string(result.Task), dir: dir}
	}
	home := filled{
		Stack:      s,
		waiting:    start("waits", 3, "--as", "bot", "--check", "test -s large.txt", "--", "sh", "-c", "seq "+strconv.Itoa(largeLines)+" > large.txt"),
		completed:  start("completes", 0, finishNotes...),
		failed:     start("fails", 5, "--tries", "2", "--check", "seq 5000; false", "--", "sh", "-c", "echo trying; echo wrong > notes.txt"),
		unresolved: start("unknown", 9, "--live", "--", "true"),
		export:     filepath.Join(files, "export"),
	}
	s.Tenon("", "export", home.export).Want(0)
	return home
}

// reading is all that a user can read of a filled home.
type reading struct {
	events  string
	diffs   map[string]string
	answers facts
}

func (h filled) read(t *testing.T, flags ...string) reading {
	t.Helper()
	tenon := func(args ...string) string { return h.Tenon("", append(args, flags...)...).Want(0).Stdout }
	read := reading{events: tenon("log", "--json"), diffs: map[string]string{}}
	questions := []string{"inbox --all", "directive show nightly", "workspace list"}
	for _, task := range []task{h.waiting, h.completed, h.failed, h.unresolved} {
		questions = append(questions, "show --output "+task.id)
	}
	for _, question := range questions {
		answer := decode(t, tenon(append(strings.Fields(question), "--json")...)).(map[string]any)
		delete(answer, "head") // the ledger's length, to which a restore adds its new keys
		read.answers = append(read.answers, values(question+": ", answer)...)
	}
	for _, task := range []task{h.waiting, h.completed, h.failed} {
		read.diffs[task.id] = tenon("diff", task.id)
	}
	return read
}

func wantSame(t *testing.T, old, present reading) {
	t.Helper()
	if old.events == "" || !strings.HasPrefix(present.events, old.events) {
		t.Errorf("the ledger does not begin with the release's events: it had %d bytes, and has %d", len(old.events), len(present.events))
	}
	if !maps.Equal(old.diffs, present.diffs) {
		t.Errorf("the diffs were\n%.500q\nand are\n%.500q", old.diffs, present.diffs)
	}
	// The failed task's advice was to look at its change, and is now the command that saves it.
	corrected := func(fact string) bool {
		advice, task, _ := strings.Cut(fact, ".next = tenon diff ")
		return slices.Contains(present.answers, advice+".next = tenon revise "+task+" -m TEXT")
	}
	wantKept(t, "results", slices.DeleteFunc(slices.Clone(old.answers), corrected), present.answers)
}

// wantLargeFile checks the file that the waiting task adds.
func (h filled) wantLargeFile(t *testing.T) {
	t.Helper()
	var want strings.Builder
	for line := range largeLines {
		want.WriteString(strconv.Itoa(line+1) + "\n")
	}
	if got := readFile(t, h.waiting.dir, "large.txt"); got != want.String() || len(got) <= protocol.MaxPayload {
		t.Errorf("the large file has %d bytes; want %d, more than one message holds", len(got), want.Len())
	}
}

// auditAgainstOld audits an export with the key and the checkpoint that the release wrote.
func (h filled) auditAgainstOld(export string) {
	h.Tenon("", "audit", export, "--key", filepath.Join(h.export, "ledger.pub"), "--checkpoint", filepath.Join(h.export, "checkpoint")).Want(0)
}

func TestAnOldHomeOpens(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		h := fill(t, r)
		old := h.read(t)
		h.Down()
		oldLog := h.Log("up")

		h.Use(harness.Binary(t, "cmd/tenon"))
		h.Up()
		wantSame(t, old, h.read(t))
		if log := strings.TrimPrefix(h.Log("up"), oldLog); strings.Contains(log, "damaged") {
			t.Errorf("the log calls a healthy home damaged:\n%s", log)
		}

		repeat := h.Tenon(h.completed.dir, append([]string{"run", "--json"}, finishNotes...)...).Want(0).Result()
		if !repeat.Replayed || string(repeat.Task) != h.completed.id {
			t.Errorf("the old key does not find its task: %+v", repeat)
		}
		h.Tenon("", "accept", h.waiting.id).Want(0)
		h.wantLargeFile(t)
		h.Tenon("", "undo", h.completed.id).Want(0)
		if notes := readFile(t, h.completed.dir, "notes.txt"); notes != "draft\n" {
			t.Errorf("after the undo, the notes are %q", notes)
		}
		h.Tenon("", "reconcile", h.unresolved.id, "--outcome", "no-effect", "--reason", "It did nothing").Want(5)

		// The old directive still allows, and still forbids.
		h.Tenon(h.failed.dir, "run", "--as", "bot", "--", "touch", "more.txt").Want(3)
		h.Tenon(h.failed.dir, "run", "--as", "bot", "--", "touch", "LICENSE.txt").Want(4)

		later := filepath.Join(harness.TempDir(t), "export")
		h.Tenon("", "export", later).Want(0)
		h.auditAgainstOld(later)
	})
}

func TestAnOldExportAuditsAndRestores(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		h := fill(t, r)
		old := h.read(t)
		oldReport := h.Tenon("", "audit", "--json", h.export).Want(0).Stdout
		h.Down()

		h.Use(harness.Binary(t, "cmd/tenon"))
		h.auditAgainstOld(h.export)
		report := h.Run(h.Command("", harness.Binary(t, "cmd/tenon-audit"), "--json", h.export)).Want(0).Stdout
		wantKept(t, "the audit's report", shape("", decode(t, oldReport)), shape("", decode(t, report)))

		scratch := harness.TempDir(t)
		restored := "--home=" + filepath.Join(scratch, "home")
		t.Cleanup(func() { h.Tenon("", "down", restored) })
		h.Tenon("", "restore", h.export, restored).Want(0)
		wantSame(t, old, h.read(t, restored))
		h.Tenon("", "accept", h.waiting.id, restored).Want(0)
		h.wantLargeFile(t)

		later := filepath.Join(scratch, "export")
		h.Tenon("", "export", later, restored).Want(0)
		h.Tenon("", "audit", later, "--checkpoint", filepath.Join(h.export, "checkpoint")).Want(0)
	})
}
