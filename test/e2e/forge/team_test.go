package forge

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/forgetest"
	"github.com/tenon-runtime/tenon/test/harness"
)

const (
	token    = forgetest.Token
	tokenEnv = "FORGE_TOKEN"
	target   = "work:acme/shop"
)

type pull = forgetest.Pull

type object = map[string]any

type standIn struct{ *forgetest.StandIn }

func newStandIn(t *testing.T, api protocol.ForgeAPI) *standIn { return &standIn{forgetest.New(t, api)} }

func (f *standIn) site() site {
	return site{api: f.API, url: f.Server.URL, token: token, clone: f.Clone(), pulls: f.Pulls}
}

// site is a forge that has the empty repository acme/shop.
type site struct {
	api        protocol.ForgeAPI
	url, token string
	// clone is where a colleague's git reaches the repository.
	clone string
	pulls func() []pull
}

// member is someone with a home of their own, and a clone.
type member struct {
	*harness.Stack
	t    *testing.T
	site site
	dir  string
}

// join starts a home. The first to join pushes the first commit. Only the member's shell has the token, not the stack.
func join(t *testing.T, at site, options ...harness.Option) *member {
	t.Helper()
	m := &member{Stack: harness.Start(t, options...), t: t, site: at, dir: harness.TempDir(t)}
	m.Git(m.dir, "clone", "-q", at.clone, ".")
	if m.git("ls-remote", "origin") == "" {
		m.git("symbolic-ref", "HEAD", "refs/heads/main")
		m.commitByHand("README")
		m.git("push", "-q", "origin", "main")
	}
	m.Tenon("", "workspace", "add", "shop", m.dir).Want(0)
	m.Tenon("", "forge", "add", "work", "--api", string(at.api), "--url", at.url, "--key-env", tokenEnv).Want(0)
	return m
}

func (m *member) git(args ...string) string {
	m.t.Helper()
	return strings.TrimSpace(m.Git(m.dir, args...))
}

func (m *member) commitByHand(file string) {
	m.t.Helper()
	harness.WriteFiles(m.t, m.dir, map[string]string{file: file + "\n"})
	m.git("add", file)
	m.git("commit", "-q", "-m", "Add "+file+" by hand")
}

// tip returns where a branch is at the forge, or "".
func (m *member) tip(branch string) string {
	m.t.Helper()
	commit, _, _ := strings.Cut(m.git("ls-remote", "origin", "refs/heads/"+branch), "\t")
	return commit
}

// tenon runs a command from a shell that has the token.
func (m *member) tenon(args ...string) harness.Outcome {
	m.t.Helper()
	return m.withToken(m.site.token, args...)
}

func (m *member) withToken(token string, args ...string) harness.Outcome {
	m.t.Helper()
	cmd := m.Command(m.dir, "tenon", slices.Insert(slices.Clone(args), 1, "--json")...)
	cmd.Env = append(cmd.Env, tokenEnv+"="+token)
	return m.Run(cmd)
}

// adding returns the command line of a task that adds a file on a branch, and is accepted once that is there.
func adding(branch, file string, flags ...string) []string {
	return slices.Concat([]string{
		"run", "--branch", branch, "--allow", "version_control", "--accept", "auto", "--check", "test -f " + file, "--objective", "Add " + file,
	}, flags, []string{"--", "sh", "-c", "echo new > " + file + "; echo I added " + file})
}

// land lands a task, and does not publish it.
func (m *member) land(branch, file string) protocol.Result {
	m.t.Helper()
	return m.tenon(adding(branch, file)...).Want(0).Result()
}

func (m *member) publish(task protocol.Result, flags ...string) harness.Outcome {
	m.t.Helper()
	return m.tenon(append([]string{"publish", string(task.Task), "--to", target}, flags...)...)
}

// settled waits until a task neither runs nor waits.
func (m *member) settled(task protocol.TaskID) (r protocol.Result) {
	m.t.Helper()
	owner := m.Client(protocol.Operator)
	harness.Eventually(m.t, "the task settles", func() bool {
		var err error
		r, err = owner.Get(m.t.Context(), task)
		return err == nil && r.Status != protocol.StatusRunning && r.Status != protocol.StatusWaiting
	})
	return r
}

// verify checks a branch at the forge as a CI job would: in a new clone, and with no home.
func (m *member) verify(branch string, signers ...*member) harness.Outcome {
	m.t.Helper()
	return m.verifyIn(m.freshClone(), "origin/main..origin/"+branch, signers...)
}

func (m *member) freshClone() string {
	m.t.Helper()
	dir := harness.TempDir(m.t)
	m.Git(dir, "clone", "-q", m.site.clone, ".")
	m.Git(dir, "fetch", "-q", "origin", "refs/notes/tenon:refs/notes/tenon")
	return dir
}

func (m *member) verifyIn(dir, commits string, signers ...*member) harness.Outcome {
	m.t.Helper()
	args := []string{"verify", "--range", commits, "--home", filepath.Join(harness.TempDir(m.t), "none")}
	for _, signer := range signers {
		file := filepath.Join(harness.TempDir(m.t), "ledger.pub")
		harness.Must(m.t, os.WriteFile(file, []byte(signer.Tenon("", "key").Want(0).Stdout), 0o600))
		args = append(args, "--key", file)
	}
	return m.Tenon(dir, args...)
}

// holdsNoToken searches the home, the logs, the temporary files and the repository.
func (m *member) holdsNoToken() {
	m.t.Helper()
	for _, top := range []string{filepath.Dir(m.Home), m.dir} {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return nil // it has gone meanwhile, or holds nothing
			}
			if data, _ := os.ReadFile(path); strings.Contains(string(data), m.site.token) {
				m.t.Errorf("%s holds the token", path)
			}
			return nil
		})
	}
}

func onlyPull(t *testing.T, at site) pull {
	t.Helper()
	all := at.pulls()
	if len(all) != 1 {
		t.Fatalf("the forge has %d pull requests: %+v", len(all), all)
	}
	return all[0]
}

func wantReason(t *testing.T, out harness.Outcome, reason protocol.Reason, saying string) protocol.Result {
	t.Helper()
	r := out.Want(reason.Status().ExitCode()).Result()
	if r.Reason != reason || !strings.Contains(r.Message, saying) {
		t.Fatalf("want %s, saying %q; got %s", reason, saying, out.Stdout)
	}
	return r
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// publishAndDie asks for a publication, and waits until a crash point has ended the stack.
func (m *member) publishAndDie(task protocol.Result) {
	conn := m.Conn(protocol.Operator)
	defer conn.Close()
	body := `{"task":"` + string(task.Task) + `","to":"` + target + `"}`
	harness.Must(m.t, conn.PublishRequest(protocol.VerbTaskPublish.Subject(), conn.NewInbox(), []byte(body)))
	<-m.Exited()
}

// killAt publishes a branch for each list of crash points. The whole stack dies at the first of a list, and at each
// further one while it recovers.
func killAt(t *testing.T, at site, lists ...[]string) {
	m := join(t, at, harness.Tags("crashpoints"))
	withToken := tokenEnv + "=" + at.token
	for i, points := range lists {
		branch := "killed-" + string(rune('a'+i))
		task := m.land(branch, "a.txt")
		m.Down()
		for n, point := range points {
			if n == 0 {
				m.Up(withToken, "TENON_CRASH_AT="+point)
				m.publishAndDie(task)
				continue
			}
			// It may die before it says that it is ready.
			cmd := m.Command("", "tenon", "up", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
			cmd.Env = append(cmd.Env, withToken, "TENON_CRASH_AT="+point)
			m.Run(cmd).Want(-1)
		}
		m.Up(withToken)
		r := m.settled(task.Task)
		if r.Status != protocol.StatusCompleted || r.PullRequest == nil || r.PullRequest.Commit != task.Commit || m.tip(branch) != task.Commit {
			t.Fatalf("killed at %v:\n%s", points, m.Tenon("", "why", string(task.Task)).Stdout)
		}
		if pulls, starts := at.pulls(), m.Events(task.Task, protocol.KindActionStarted); len(pulls) != i+1 || len(starts) != 2 {
			t.Fatalf("killed at %v: %d branches have %d pull requests, and the apply and the publication have %d starts", points, i+1, len(pulls), len(starts))
		}
		m.verify(branch, m).Want(0)
	}

	// A colleague pushes while Tenon is down, after it has looked and found the way free.
	task := m.land("overtaken", "a.txt")
	m.Down()
	m.Up(withToken, "TENON_CRASH_AT=publish.noted")
	m.publishAndDie(task)
	m.commitByHand("theirs.txt")
	m.git("push", "-q", "origin", "HEAD:refs/heads/overtaken")
	m.Up(withToken)
	r := m.settled(task.Task)
	if last := r.Actions[len(r.Actions)-1]; last.Reason != protocol.ReasonPushRejected || m.tip("overtaken") != m.git("rev-parse", "HEAD") {
		t.Errorf("the colleague's commit did not stay: %+v", r)
	}
	m.holdsNoToken()
}

// race has two homes publish one branch at once. The loser then does as it is told.
func race(t *testing.T, at site, start func(first, second func())) {
	homes, files := []*member{join(t, at), join(t, at)}, []string{"ann.txt", "bob.txt"}
	outs := make([]harness.Outcome, 2)
	run := func(i int) func() {
		return func() { outs[i] = homes[i].tenon(adding("shared", files[i], "--publish", target)...) }
	}
	start(run(0), run(1))
	lost := slices.IndexFunc(outs, func(out harness.Outcome) bool { return out.Exit != 0 })
	if lost < 0 {
		t.Fatal("both pushes were taken")
	}
	loser, won := homes[lost], outs[1-lost].Want(0).Result()
	r := wantReason(t, outs[lost], protocol.ReasonPushRejected, "git branch -f shared "+won.Commit[:12])
	if !r.Landed || loser.git("rev-parse", "shared") != r.Commit || loser.tip("shared") != won.Commit {
		t.Fatalf("a commit is lost: %s", outs[lost].Stdout)
	}
	loser.tenon("undo", string(r.Task)).Want(0)
	loser.git("branch", "-f", "shared", won.Commit[:12])
	again := loser.tenon("retry", string(r.Task)).Want(0).Result()
	if loser.tip("shared") != again.Commit || loser.git("rev-parse", "shared^") != won.Commit {
		t.Fatalf("the forge does not have both commits: %+v", again)
	}
	wantAll(t, loser.git("ls-tree", "shared"), files...)
	wantAll(t, onlyPull(t, at).Body, string(again.Task), won.Commit[:12]+" is **not in this Tenon's record**")
	clone := loser.freshClone()
	loser.verifyIn(clone, "origin/main..origin/shared^", homes[1-lost]).Want(0)
	loser.verifyIn(clone, "origin/shared^..origin/shared", loser).Want(0)

	// The winner finds its work there, and pushes nothing back.
	if seen := homes[1-lost].publish(won).Want(0).Result().PullRequest; seen.Commit != again.Commit || loser.tip("shared") != again.Commit {
		t.Errorf("the winner sees %+v", seen)
	}
}
