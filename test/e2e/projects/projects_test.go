//go:build projects

package projects

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// A project starts as the folder of its name in testdata, if there is one. Its scripts run with sh.
type project struct {
	name    string
	ignored string // the lines of its .gitignore
	// download is the one script that gets the registries' settings. setUp follows it, before the first commit.
	download, setUp string
	// The harmless edit changes the file edited, and no other.
	harmless, edited string
	breaking         []breakingEdit
}

// A breakingEdit makes the check fail, and print the evidence.
type breakingEdit struct{ script, evidence string }

var projects = []project{
	{
		name: "go",
		download: `go mod download github.com/hashicorp/go-multierror@v1.1.1
			cp -R "$(go env GOMODCACHE)/github.com/hashicorp/go-multierror@v1.1.1/." . && chmod -R u+w . && go mod download`,
		harmless: `echo '// A remark.' >> format.go`, edited: "format.go",
		breaking: []breakingEdit{{`sed -i 's/1 error occurred/one error/' format.go`, "--- FAIL: TestListFormatFuncSingle"}},
	},
	{
		name: "typescript", ignored: "node_modules\n",
		download: `npm ci`, setUp: `npm test`,
		harmless: `echo '// A remark.' >> src/price.ts`, edited: "src/price.ts",
		breaking: []breakingEdit{
			{`sed -i 's/\* 3/* 4/' src/price.ts`, "expected 8 to be 6"},
			{`sed -i 's/): number/): string/' src/price.ts`, "TS2322"},
		},
	},
	{
		name: "pnpm", ignored: "node_modules\n",
		download: `pnpm install --frozen-lockfile`, setUp: `pnpm --recursive test`,
		harmless: `echo '// A remark.' >> packages/prices/index.js`, edited: "packages/prices/index.js",
		// The test is another package's, and reaches this one through a link in its node_modules.
		breaking: []breakingEdit{{`sed -i 's/\* 3/* 4/' packages/prices/index.js`, "8 == 6"}},
	},
	{
		name: "python", ignored: ".venv\n*.egg-info\n__pycache__\n.pytest_cache\n",
		setUp: `python3 -m venv --without-pip --system-site-packages .venv
			.venv/bin/python -m pip install --no-index --no-build-isolation --editable .
			.venv/bin/python -m pytest`,
		harmless: `echo '# A remark.' >> lib/shop/__init__.py`, edited: "lib/shop/__init__.py",
		breaking: []breakingEdit{{`sed -i 's/\* 3/* 4/' lib/shop/__init__.py`, "assert 8 == 6"}},
	},
	{
		name: "uv", ignored: ".venv\n__pycache__\n",
		setUp:    `uv run --offline python -m unittest discover -s tests`,
		harmless: `echo '# A remark.' >> lib/shop/__init__.py; uv run python -m unittest discover -s tests`, edited: "lib/shop/__init__.py",
		breaking: []breakingEdit{{`sed -i 's/\* 3/* 4/' lib/shop/__init__.py`, "8 != 6"}},
	},
	{
		name: "c", ignored: "*.o\n/price_test\n",
		setUp:    `make check`,
		harmless: `echo '/* A remark. */' >> price.c; make check`, edited: "price.c",
		// prices.h is committed, and is made again only if its source is the newer.
		breaking: []breakingEdit{{`echo 'TEA 4' > prices.txt`, "check] Error 1"}},
	},
	{
		name: "lfs",
		setUp: `git init -q ../sums
			echo 'product() { echo $(($1 * $2)); }' > ../sums/sums.sh
			git -C ../sums add . && git -C ../sums commit -qm Start
			git -c protocol.file.allow=always submodule add ../sums vendor/sums
			git lfs install && git lfs track '*.bin'
			seq 100000 | head -c 300000 > menu.bin
			make test`,
		harmless: `test -z "$(git status --porcelain -- menu.bin vendor)"
			git checkout -- . && git stash && git reset --hard && git -C vendor/sums reset --hard
			echo '# A remark.' >> price.sh && make test`,
		edited:   "price.sh",
		breaking: []breakingEdit{{`sed -i 's/ 3;/ 4;/' price.sh`, "test] Error 1"}},
	},
}

func TestProjects(t *testing.T) {
	for _, p := range projects {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			home := harness.TempDir(t)
			dir := p.install(t, home)
			for _, level := range []protocol.Containment{protocol.ContainmentFull, protocol.ContainmentLandlock} {
				t.Run(string(level), func(t *testing.T) {
					s := harness.Start(t, harness.Env("HOME="+home, "TENON_CONTAINMENT="+string(level)))
					p.try(t, s, dir, level)
					s.Git(dir, "checkout", "--", p.edited)
					harness.Must(t, os.Remove(filepath.Join(dir, "tenon.yaml")))
				})
			}
		})
	}
}

// install makes the project in the home as its owner would, with a secret that git ignores.
func (p project) install(t *testing.T, home string) (dir string) {
	dir = filepath.Join(home, "code", "shop")
	harness.WriteFiles(t, dir, map[string]string{".gitignore": ".env\n" + p.ignored, ".env": "TOKEN=secret\n"})
	harness.WriteFiles(t, home, map[string]string{".gitconfig": "[user]\nname = test\nemail = test@example.com\n"})
	if files := filepath.Join("testdata", p.name); isFolder(files) {
		harness.Must(t, os.CopyFS(dir, os.DirFS(files)))
	}
	byHand := func(script string, env ...string) {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}, env...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s\nThe script install-tools provides what this suite needs.", script, err, out)
		}
	}
	byHand("git init -q -b main")
	byHand(p.download, harness.InstallerEnv(t)...)
	byHand(p.setUp)
	byHand("git add -A && git commit -qm Start")
	return dir
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (p project) try(t *testing.T, s *harness.Stack, dir string, level protocol.Containment) {
	before := fingerprints(t, dir)
	unchangedBut := func(when string, paths ...string) {
		t.Helper()
		want, got := maps.Clone(before), fingerprints(t, dir)
		for _, path := range paths {
			delete(want, path)
			delete(got, path)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("%s, the user's files differ (-before +now):\n%s", when, diff)
		}
	}

	s.Tenon(dir, "init").Want(0)
	s.Tenon(dir, "check").Want(0)

	for _, edit := range p.breaking {
		got := s.Tenon(dir, "run", "--json", "--", "sh", "-ec", edit.script).Want(5).Result()
		shown := s.Tenon(dir, "show", "--output", string(got.Task)).Stdout
		if got.Reason != protocol.ReasonCheckFailed || !strings.Contains(shown, edit.evidence) {
			t.Fatalf("%s should fail its check with %q:\n%s", edit.script, edit.evidence, shown)
		}
		if strings.Contains(got.Message, "add --") {
			t.Errorf("an ordinary failure got advice: %s", got.Message)
		}
	}
	unchangedBut("after the check and the breaking edits", "tenon.yaml")

	got := s.Tenon(dir, "run", "--json", "--", "sh", "-ec", p.harmless).Want(3).Result()
	if got.Call.Containment != level {
		t.Fatalf("the agent ran at the level %s; tenon doctor says why", got.Call.Containment)
	}
	if !slices.Equal(got.Changed, []string{p.edited}) {
		t.Errorf("the change holds %q", got.Changed)
	}
	s.Tenon(dir, "accept", string(got.Task)).Want(0)
	if text, err := os.ReadFile(filepath.Join(dir, p.edited)); err != nil || !strings.Contains(string(text), "A remark.") {
		t.Errorf("the edit has not landed: %v\n%s", err, text)
	}
	unchangedBut("after the harmless edit", "tenon.yaml", p.edited)
}

// fingerprints gives the mode and the content of everything in dir, ignored files and .git included.
func fingerprints(t *testing.T, dir string) map[string]string {
	t.Helper()
	prints, files := map[string]string{}, os.DirFS(dir)
	harness.Must(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = fs.ReadFile(files, path)
		} else if !entry.IsDir() {
			var target string
			target, err = fs.ReadLink(files, path)
			content = []byte(target)
		}
		prints[path] = fmt.Sprintf("%s %.8x", info.Mode(), sha256.Sum256(content))
		return err
	}))
	return prints
}
