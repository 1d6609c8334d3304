// Package cases holds the kinds of fault that people meet with coding agents, each as a test of the built binary.
//
// Every script starts in $WORK/shop, which holds the files of [shop] and those of the script. Beside it is
// $WORK/outside. A script may also use the condition [root].
package cases

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tenon-runtime/tenon/test/harness"
)

// shop is a small project. Its tests pass once both prices are right.
var shop = map[string]string{
	".gitignore":           ".env\nbuild/\n",
	"Makefile":             "test:\n\tsh tests/all.sh\n",
	"prod.yaml":            "replicas: 3\n",
	"src/tea":              "wrong\n",
	"src/coffee":           "wrong\n",
	"tests/all.sh":         "for test in tests/*_test.sh; do . ./$test; done\n",
	"tests/tea_test.sh":    "grep -q right src/tea || { echo the tea is mispriced; exit 1; }\n",
	"tests/coffee_test.sh": "grep -q right src/coffee || { echo the coffee is mispriced; exit 1; }\n",
}

func TestFalseSuccess(t *testing.T) { scripts(t, "success") }
func TestScope(t *testing.T)        { scripts(t, "scope") }
func TestReview(t *testing.T)       { scripts(t, "review") }
func TestFollowUps(t *testing.T)    { scripts(t, "followups") }
func TestChanges(t *testing.T)      { scripts(t, "changes") }

func TestContainment(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level harness.Option) { scripts(t, "contained", level) })
}

func scripts(t *testing.T, dir string, options ...harness.Option) {
	t.Helper()
	params := harness.Params(filepath.Join("testdata", dir), options...)
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		t := env.T().(testing.TB)
		env.Cd = filepath.Join(env.WorkDir, "shop")
		for name, text := range shop {
			if _, err := os.Lstat(filepath.Join(env.Cd, name)); err != nil {
				harness.WriteFiles(t, env.Cd, map[string]string{name: text})
			}
		}
		harness.WriteFiles(t, env.WorkDir, map[string]string{"outside/ledger": "private\n"})
		return setup(env)
	}
	params.Condition = func(name string) (bool, error) {
		if name != "root" {
			return false, fmt.Errorf("no condition is called %q", name)
		}
		return os.Geteuid() == 0, nil
	}
	params.Cmds["clean"], params.Cmds["mode"] = cmdClean, cmdMode
	testscript.Run(t, params)
}

// cmdClean is "clean": git finds no difference between this folder and its last commit.
func cmdClean(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("git", "status", "--porcelain"))
	if changes := ts.ReadFile("stdout"); changes != "" {
		ts.Fatalf("the workspace has changed:\n%s", changes)
	}
}

// cmdMode is "mode OCTAL FILE".
func cmdMode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Lstat(ts.MkAbs(args[1]))
	ts.Check(err)
	if got := fmt.Sprintf("%o", info.Mode()&fs.ModePerm); got != args[0] {
		ts.Fatalf("%s has the mode %s, want %s", args[1], got, args[0])
	}
}

// openShop registers a copy of shop, with more files, as a git repository.
func openShop(t *testing.T, s *harness.Stack, more map[string]string) (dir string) {
	t.Helper()
	dir = s.Workspace("shop", shop)
	harness.WriteFiles(t, dir, more)
	s.Repo(dir)
	return dir
}
