package houserules

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// maxLines is where a file has almost surely taken on a second job.
const maxLines = 450

var root = os.DirFS("../..")

func folders(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := fs.ReadDir(root, dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		if e.IsDir() && !strings.HasPrefix(e.Name(), ".") {
			names = append(names, e.Name())
		}
	}
	return names
}

func TestTheLayoutIsTheOneInTheManual(t *testing.T) {
	for dir, want := range map[string]string{
		".":      "audit bench cmd deploy docs examples services shared test",
		"shared": "client command platform protocol rules workspace",
	} {
		if got := strings.Join(folders(t, dir), " "); got != want {
			t.Errorf("%s holds %s; want %s. See docs/contributing.md for what goes where", dir, got, want)
		}
	}
	for _, service := range folders(t, "services") {
		own := slices.DeleteFunc(folders(t, "services/"+service), func(name string) bool { return name == "internal" })
		if name := strings.TrimSuffix(service, "-svc"); !slices.Equal(own, []string{name}) {
			t.Errorf("services/%s holds %q; want %s, and anything else in internal", service, own, name)
		}
	}
}

// eachSource calls use with each Go file of the repository.
func eachSource(t *testing.T, use func(name string, source []byte)) {
	t.Helper()
	files := 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go":
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err == nil {
			files++
			use(name, source)
		}
		return err
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

func TestEachFileIsShortEnoughForOneJob(t *testing.T) {
	eachSource(t, func(name string, source []byte) {
		if lines := strings.Count(string(source), "\n"); lines > maxLines {
			t.Errorf("%s has %d lines; split it by job", name, lines)
		}
	})
}

func TestRulesAndCoresReadNoClock(t *testing.T) {
	eachSource(t, func(name string, source []byte) {
		reads := strings.Contains(string(source), "time.Now(") || strings.Contains(string(source), "time.Since(")
		if reads && isPure(name) && !strings.HasSuffix(name, "_test.go") {
			t.Errorf("%s reads the clock; take the time as an argument", name)
		}
	})
}
