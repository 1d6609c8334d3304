package proof

import (
	"archive/zip"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// Every release must open these. A new format gets files of its own beside them.
const (
	goldenExport = "../../../audit/testdata/export-1"
	goldenHome   = "testdata/home-1.zip"
)

var writeGolden = flag.Bool("write-golden", false, "write the golden export and home; never do that to a format that has been released")

func TestWriteGolden(t *testing.T) {
	if !*writeGolden {
		t.Skip("only with -write-golden")
	}
	s := harness.Start(t, harness.NoAudit())
	playHistory(t, s)
	export, err := filepath.Abs(goldenExport)
	harness.Must(t, err)
	harness.Must(t, os.RemoveAll(export))
	s.Tenon("", "export", export).Want(0)
	s.Down()
	// What is left out holds this host's paths, and is made again when it is missing.
	kept := fstest.MapFS{}
	for name, text := range harness.ReadFiles(t, s.Home) {
		if top, _, _ := strings.Cut(name, "/"); top != "run" && top != "nats" && (top != "services" || strings.HasPrefix(name, "services/ledger-svc/")) {
			kept[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o600}
		}
	}
	harness.Must(t, os.MkdirAll(filepath.Dir(goldenHome), 0o755))
	file, err := os.Create(goldenHome)
	harness.Must(t, err)
	archive := zip.NewWriter(file)
	harness.Must(t, archive.AddFS(kept))
	harness.Must(t, archive.Close())
	harness.Must(t, file.Close())
}

func unpackGoldenHome(t *testing.T, home string) {
	archive, err := zip.OpenReader(goldenHome)
	harness.Must(t, err)
	defer func() { _ = archive.Close() }()
	harness.Must(t, fs.WalkDir(archive, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return os.MkdirAll(filepath.Join(home, name), 0o700)
		}
		data, err := fs.ReadFile(archive, name)
		harness.Must(t, err)
		return os.WriteFile(filepath.Join(home, name), data, 0o600)
	}))
}

func TestGoldenHomeAndExportOpen(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	export, err := filepath.Abs(goldenExport)
	harness.Must(t, err)
	for _, how := range []string{"as it is", "without its index", "restored"} {
		t.Run(how, func(t *testing.T) {
			dir := harness.TempDir(t)
			home, bot := filepath.Join(dir, "home"), filepath.Join(dir, "home", "actors", "bot.nk")
			at := func(args ...string) harness.Outcome {
				return s.Tenon(dir, append([]string{"--json", "--home", home}, args...)...)
			}
			unpackGoldenHome(t, home)
			switch how {
			case "without its index":
				harness.Must(t, os.Remove(filepath.Join(home, "services", "ledger-svc", "index.db")))
			case "restored":
				home = filepath.Join(dir, "restored")
				at("restore", export).Want(0)
			}
			t.Cleanup(func() { at("down").Want(0) })

			harness.WriteFiles(t, dir, map[string]string{"first.json": firstTask, "new/notes.txt": "draft\n"})
			first := at("--nkey", bot, "run", "first.json").Want(0).Result()
			if !first.Replayed || !strings.Contains(at("diff", string(first.Task)).Want(0).Stdout, "A line that is repeated.") {
				t.Errorf("the first task's key or its change is gone: %+v", first)
			}
			var nightly protocol.Directive
			if at("directive", "show", "nightly").Want(0).JSON(&nightly); nightly.Version != 2 || nightly.Spent.Tokens != 320 || nightly.Spent.Turns != 6 {
				t.Errorf("the directive is %+v", nightly)
			}
			at("run", "-C", "new", "--check", "grep -q done notes.txt", "--accept", "auto", "--", "sh", "-c", "echo done > notes.txt").Want(0)
			at("export", "again").Want(0)
			report := auditWith(s, 0, filepath.Join(dir, "again"), "--checkpoint", filepath.Join(export, "checkpoint"))
			if report.Extends == 0 || len(report.Unresolved) != 1 {
				t.Errorf("want the golden history, and its one waiting task:\n%s", &report)
			}
		})
	}
}
