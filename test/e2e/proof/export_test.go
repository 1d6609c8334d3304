package proof

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/audit"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

func auditWith(s *harness.Stack, exit int, args ...string) (report audit.Report) {
	s.Tenon("", append([]string{"audit", "--json"}, args...)...).Want(exit).JSON(&report)
	return report
}

func TestEachExportOfABusyStackExtendsTheLast(t *testing.T) {
	t.Parallel()
	s, dir := harness.Start(t), harness.TempDir(t)
	s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
	owner, stop, submitted := s.Client("owner"), make(chan struct{}), make(chan struct{})
	var load sync.WaitGroup
	defer load.Wait()
	defer close(stop)
	for lane := range 3 {
		load.Go(func() {
			for i := range 200 {
				name := fmt.Sprintf("file-%d-%d", lane, i)
				_, err := owner.Run(t.Context(), protocol.TaskSpec{
					Grant:    protocol.Grant{Accept: []string{protocol.Auto}, Checks: []protocol.Check{{File: name}}},
					Proposer: protocol.Proposer{Files: map[string]string{name: strings.Repeat(name, 1000)}},
				})
				if err != nil {
					t.Error(err)
				}
				select {
				case <-stop:
					return
				case submitted <- struct{}{}:
				default:
				}
			}
		})
	}
	<-submitted
	var last audit.Report
	for i := range 3 {
		export, args := filepath.Join(dir, fmt.Sprint(i)), []string{"--key", filepath.Join(dir, "0", "ledger.pub")}
		if i > 0 {
			args = []string{"--checkpoint", filepath.Join(dir, fmt.Sprint(i-1), "checkpoint")}
		}
		s.Tenon("", "export", export).Want(0)
		report := auditWith(s, 0, append(args, export)...)
		if !report.Anchored || report.Extends != last.Events || report.Tasks == 0 {
			t.Errorf("export %d, after one of %d events:\n%s", i, last.Events, &report)
		}
		last = report
	}
}

func TestARequestInFlightIsListedAndBreaksNoRule(t *testing.T) {
	t.Parallel()
	s, export := harness.Split(t), filepath.Join(harness.TempDir(t), "export")
	s.Stop(work.Authority)
	conn := s.Conn("owner")
	harness.Must(t, conn.PublishRequest(protocol.VerbDirectiveOpen.Subject(), conn.NewInbox(), []byte(`{"id":"late"}`)))
	harness.Eventually(t, "the request is recorded", func() bool { return len(s.Events("", protocol.KindRequestReceived)) == 1 })
	s.Tenon("", "export", export).Want(0)
	s.Start(work.Authority)
	report, err := audit.Dir(t.Context(), export, audit.Options{})
	harness.Must(t, err)
	if !report.OK || len(report.Unresolved) != 1 || report.Unresolved[0].Kind != "request" {
		t.Error(report)
	}
}

func TestExportLeavesNothingWhenItIsRefused(t *testing.T) {
	t.Parallel()
	s, dir := harness.Start(t), harness.TempDir(t)
	s.AddActor("bot")
	s.Tenon(dir, "--as", "bot", "export", "new").Want(4)
	harness.WriteFiles(t, dir, map[string]string{"full/ledger.jsonl": "mine", "file": "mine"})
	s.Tenon(dir, "export", "full").Want(2)
	s.Tenon(dir, "export", "file").Want(2)
	entries, err := os.ReadDir(dir)
	harness.Must(t, err)
	if files := harness.ReadFiles(t, dir); len(entries) != 2 || len(files) != 2 || files["full/ledger.jsonl"] != "mine" || files["file"] != "mine" {
		t.Errorf("the folder now holds %v, with %q", entries, files)
	}
}

func TestRestoreElsewhereAnswersARepeatFromTheRecord(t *testing.T) {
	t.Parallel()
	s, dir := harness.Start(t), harness.TempDir(t)
	playHistory(t, s)
	harness.WriteFiles(t, dir, map[string]string{"first.json": firstTask})
	at := func(home string, args ...string) harness.Outcome {
		return s.Tenon(dir, append([]string{"--json", "--home", home}, args...)...)
	}
	repeat := []string{"--nkey", s.KeyFile("bot"), "run", "first.json"}
	before, spent := at(s.Home, repeat...).Want(0).Result(), at(s.Home, "directive", "show", "nightly").Want(0).Stdout
	at(s.Home, "export", "old").Want(0)
	noSecrets(t, s.Home, filepath.Join(dir, "old"))
	at(s.Home, "restore", "old").Want(7)

	home := filepath.Join(dir, "home")
	t.Cleanup(func() { at(home, "down").Want(0) })
	harness.Must(t, os.CopyFS(filepath.Join(dir, "cut"), os.DirFS(filepath.Join(dir, "old"))))
	harness.Must(t, os.Truncate(filepath.Join(dir, "cut", "ledger.jsonl"), 5000))
	at(home, "restore", "cut").Want(protocol.ExitAudit)
	if _, err := os.Stat(home); err == nil {
		t.Error("a restore that failed its audit made the home")
	}
	at(home, "restore", "old", "--key", "old/ledger.pub").Want(0)
	at(home, "restore", "old").Want(7)

	if after := at(home, repeat...).Want(0).Result(); !after.Replayed || after.Task != before.Task || after.Change != before.Change || after.State != before.State {
		t.Errorf("the repeat gave %+v, and before the restore %+v", after, before)
	}
	if after := at(home, "directive", "show", "nightly").Want(0).Stdout; after != spent {
		t.Errorf("the directive is now %s, and was %s", after, spent)
	}
	at(home, "--nkey", s.KeyFile("owner"), "inbox").Want(4)
	at(home, "export", "new").Want(0)

	old, now := readExport(t, filepath.Join(dir, "old")), readExport(t, filepath.Join(dir, "new"))
	added, grew := bytes.CutPrefix(now["ledger.jsonl"].Data, old["ledger.jsonl"].Data)
	var kinds []string
	for line := range strings.Lines(string(added)) {
		kinds = append(kinds, parse(strings.TrimSpace(line)).text("kind"))
	}
	if want := []string{"ledger.restored", "request.received", "action.replayed"}; !grew || !slices.Equal(kinds, want) {
		t.Errorf("the restored ledger adds %q, want %q", kinds, want)
	}
	anchors(t, s, filepath.Join(dir, "old"), filepath.Join(dir, "new"))
}

func TestRestoreKeepsMergesAndFollowUps(t *testing.T) {
	t.Parallel()
	old := threadExport(t)
	s, dir, f := harness.Start(t), harness.TempDir(t), newForger(t, old)
	harness.Must(t, os.CopyFS(filepath.Join(dir, "old"), old))
	restored := func(args ...string) harness.Outcome {
		return s.Tenon(dir, append([]string{"--json", "--home", filepath.Join(dir, "home")}, args...)...)
	}
	t.Cleanup(func() { restored("down").Want(0) })
	restored("restore", "old").Want(0)

	rebased := f.of("merged", "change.rebased")
	shown := restored("show", rebased.text("task")).Result()
	if string(shown.Merged) != rebased.text("data.merged") || string(shown.ReplacedBy) != f.of("again", "task.created").text("task") {
		t.Errorf("the merged task is now %+v", shown)
	}
	restored("export", "new").Want(0)
	auditWith(s, 0, filepath.Join(dir, "new"), "--checkpoint", filepath.Join(dir, "old", "checkpoint"))
	merged := "blobs/" + listStep.FindStringSubmatch(f.blob(rebased.text("data.merged")))[3]
	if now := readExport(t, filepath.Join(dir, "new")); now[merged] == nil || len(now) != len(old) {
		t.Errorf("the new export has %d files of %d, or lacks the merged text", len(now), len(old))
	}
}

// anchors holds that an old key or checkpoint vouches for nothing after a restore, which anyone can make.
func anchors(t *testing.T, s *harness.Stack, old, now string) {
	earlier := filepath.Join(old, "checkpoint")
	if report := auditWith(s, 0, now, "--checkpoint", earlier); report.Anchored || report.Extends == 0 {
		t.Errorf("with the old checkpoint alone:\n%s", &report)
	}
	if report := auditWith(s, 0, now, "--checkpoint", earlier, "--key", filepath.Join(now, "ledger.pub")); !report.Anchored || report.Extends == 0 {
		t.Errorf("with the old checkpoint and the new key:\n%s", &report)
	}
	if report := auditWith(s, protocol.ExitAudit, now, "--key", filepath.Join(old, "ledger.pub")); !broke(&report, "checkpoint", "replaced by the restore") {
		t.Errorf("with the old key:\n%s", &report)
	}
}

func noSecrets(t *testing.T, home, export string) {
	t.Helper()
	files, secrets := harness.ReadFiles(t, export), 0
	for _, pattern := range []string{"actors/*.nk", "keys/*.nk", "services/ledger-svc/ledger.key"} {
		paths, _ := filepath.Glob(filepath.Join(home, pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			harness.Must(t, err)
			secrets++
			for name, content := range files {
				if strings.Contains(content, strings.Fields(string(text))[0]) {
					t.Errorf("%s holds the key in %s", name, path)
				}
			}
		}
	}
	if secrets < 10 {
		t.Errorf("found only %d keys to look for", secrets)
	}
}
