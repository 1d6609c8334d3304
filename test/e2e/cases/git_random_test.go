package cases

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
	"github.com/tenon-runtime/tenon/test/treetest"
)

var gitSeeds = flag.Uint64("git-seeds", 8, "how many random sessions of git to compare at each level")

// randomCheck goes by what git says, so a stage whose git is wrong gives another verdict.
const randomCheck = `test $( (git status --short .; git diff HEAD --relative; git -C lib diff) | cksum | cut -d" " -f1) -lt 2147483648`

// randomProject makes, in the current folder, files with odd modes, line ends and a filter, and a submodule.
// The repository starts at $1.
const randomProject = `
files() {
	mkdir -p dir
	for file in plain private shared run.sh dos.bat big.loud dir/plain dir/private; do echo "$file one" >$file; done
	printf 'dos one\r\n' >dos.bat
	chmod 600 private dir/private big.loud; chmod 664 shared dos.bat; chmod 750 run.sh
	ln -s plain link
}
rules() { printf '*.bat text eol=crlf\n*.loud filter=loud\n' >.gitattributes; echo '*.log' >.gitignore; }
start() { git init -q -b main; git add -A; git commit -qm first; }
other() { git switch -qc other; echo other | tee -a plain >dir/other; git add -A; git commit -qm other; git switch -q main; }
(mkdir "$2"; cd "$2"; files; rules; start; other)
files
(cd "$1"; rules; start)
git -c protocol.file.allow=always submodule -q add "$2" lib
chmod 600 lib/private
git commit -qm library
other
echo ignored >build.log
`

var (
	randomFiles = strings.Fields("plain private shared run.sh dos.bat big.loud dir/plain dir/private new dir/new.loud")

	// In a step, FILE and OTHER stand for random files, and WORD for a random word. Whether git notices by itself that
	// a file was touched depends on the second in which that happened, so such a step ends with git status.
	randomEdits = []string{
		"echo WORD >>FILE", "echo WORD >>FILE", `printf 'WORD\r\n' >FILE`, "rm FILE", "git add FILE",
		"sed -i s/one/two/ FILE; git status --short .", "chmod 640 FILE; git status --short .", "chmod +x FILE; git status --short .",
	}
	randomCommands = []string{
		"git add -A .", "git commit -m WORD", "git commit -am WORD", "git stash", "git stash -u", "git stash pop", "git stash && git stash pop",
		"git checkout -- .", "git restore FILE", "git restore --staged .", "git restore --source=HEAD --staged --worktree FILE",
		"git reset", "git reset --hard", "git reset --hard", "git clean -fd", "git mv FILE OTHER", "git rm -f FILE", "git rm --cached FILE",
		"git switch -c WORD",
	}
	// The stage of a subfolder has no history.
	randomHistory = []string{"git switch other", "git switch main", "git merge other", "git checkout other -- FILE"}
)

// randomSteps returns a script that leaves in the file transcript how each step ended, and what git says at the end.
func randomSteps(random *rand.Rand, count int, atTop, inSubmodule []string) string {
	pick := func(list []string) string { return list[random.IntN(len(list))] }
	script := "exec 3>\"$TMPDIR/transcript\"\n"
	for i := range count {
		dir, step := ".", pick(atTop)
		if random.IntN(4) == 0 {
			dir, step = "lib", pick(inSubmodule)
		}
		step = strings.NewReplacer("FILE", pick(randomFiles), "OTHER", pick(randomFiles), "WORD", fmt.Sprint("w", random.Uint32())).Replace(step)
		script += fmt.Sprintf("(cd %s; %s); echo step %d: $? >&3\n", dir, step, i)
	}
	return script + "git status --short . >&3; git -C lib status --short >&3\n"
}

func TestRandomGitAgreesWithGitByHand(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level harness.Option) {
		t.Parallel()
		s := harness.Start(t, level)
		s.Git("", "config", "--global", "filter.loud.clean", "tr a-z A-Z")
		s.Git("", "config", "--global", "filter.loud.smudge", "tr A-Z a-z")
		for seed := range *gitSeeds {
			t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { compareWithHand(t, s, seed) })
		}
	})
}

func compareWithHand(t *testing.T, s *harness.Stack, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	sh := func(dir string, args ...string) harness.Outcome { return s.Run(s.Command(dir, "sh", args...)) }
	must := func(out harness.Outcome, exit int) {
		t.Helper()
		if out.Exit != exit {
			t.Fatalf("exited %d, want %d\n%s%s", out.Exit, exit, out.Stdout, out.Stderr)
		}
	}
	everyday := slices.Concat(randomEdits, randomCommands)
	all := slices.Concat(everyday, randomHistory)
	folder, atTop, users := ".", all, append([]string{"git stash"}, randomEdits...)
	if seed%4 == 3 {
		folder, atTop, users = "app", everyday, randomEdits
	}

	scratch := harness.TempDir(t)
	top, handTop := filepath.Join(scratch, "top"), filepath.Join(scratch, "hand")
	dir, hand := filepath.Join(top, folder), filepath.Join(handTop, folder)
	harness.WriteFiles(t, dir, nil)
	must(sh(dir, "-ec", randomProject, "-", top, filepath.Join(scratch, "lib")), 0)
	uncommitted := randomSteps(random, 5, users, users)
	must(sh(dir, "-c", uncommitted), 0)
	must(sh(dir, "-ec", `cp -a "$1" "$2"; cd "$3"; git status; git -C lib status`, "-", top, handTop, hand), 0)

	agent := randomSteps(random, 14, atTop, all) + `cat "$TMPDIR/transcript" >transcript`
	t.Logf("the user:\n%s\nthe agent:\n%s", uncommitted, agent)
	must(sh(hand, "-c", agent), 0)
	run := func(check string) harness.Outcome {
		return s.Tenon(dir, "run", "--json", "-C", dir, "--check", check, "--accept", "auto", "--", "sh", "-c", agent)
	}
	out := run(randomCheck)
	passed := out.Result().Reason != protocol.ReasonCheckFailed
	if !passed {
		out = run("true")
	}
	must(out, 0)
	if diff := cmp.Diff(treetest.Read(t, hand), treetest.Read(t, dir)); diff != "" {
		t.Fatalf("the files differ (-by hand +under Tenon):\n%s", diff)
	}
	// An agent's commits stay behind, so the check is held against the same files under the user's own HEAD and index.
	if byHand := sh(dir, "-c", randomCheck).Exit == 0; passed != byHand {
		t.Errorf("the check passed: %t under Tenon, %t by hand", passed, byHand)
	}
}
