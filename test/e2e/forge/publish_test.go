package forge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/forgetest"
	"github.com/tenon-runtime/tenon/test/harness"
)

func onStandIns(t *testing.T, test func(*testing.T, *standIn, *member)) {
	t.Parallel()
	for _, api := range []protocol.ForgeAPI{protocol.ForgeGitHub, protocol.ForgeGitLab} {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			f := newStandIn(t, api)
			m := join(t, f.site())
			test(t, f, m)
			m.holdsNoToken()
		})
	}
}

func TestABranchHasOnePullRequest(t *testing.T) {
	onStandIns(t, func(t *testing.T, f *standIn, m *member) {
		private := m.land("private", "secret.txt")
		first := m.tenon(adding("fix/cart", "a.txt", "--publish", target)...).Want(0).Result()
		want := protocol.PullRequest{
			To: target, Number: 1, URL: f.Server.URL + "/acme/shop/pull/1", State: protocol.PullRequestOpen, Branch: "fix/cart", Into: "main", Commit: first.Commit,
		}
		if first.PullRequest == nil || *first.PullRequest != want || m.tip("fix/cart") != first.Commit {
			t.Fatalf("%+v", first)
		}
		wantAll(t, m.Tenon("", "show", string(first.Task)).Want(0).Stdout, "pull request", want.URL)
		wantAll(t, m.Tenon("", "why", string(first.Task)).Want(0).Stdout, "publish the branch fix/cart", want.URL)
		if notes := f.Git("notes", "--ref=tenon", "list"); !strings.Contains(notes, first.Commit) || strings.Contains(notes, private.Commit) {
			t.Errorf("the forge has the notes %s", notes)
		}

		// Forks have branches of that name too, and push this one's off the first page. A person adds to the body.
		f.With(func() {
			for range 2 * forgetest.PerPage {
				f.Add(pull{Branch: "fix/cart", Into: "main", Fork: true})
			}
			f.All[0].Body = "Please look by Friday.\r\n" + f.All[0].Body + "\r\nThanks."
		})
		second := m.land("fix/cart", "b.txt")
		m.publish(second).Want(0)
		p := onlyPull(t, m.site)
		wantAll(t, p.Body, "Please look by Friday.", "Thanks.", "2 tasks", string(first.Task), string(second.Task), "Add a.txt", "I added b.txt",
			"1 file changed: `b.txt`", "`test -f b.txt` pass", "by `policy`", "**Cost**")
		if p.Title != "Add a.txt (and 1 more)" {
			t.Errorf("the title is %q", p.Title)
		}
		m.verify("fix/cart", m).Want(0)

		// With nothing left to do, nothing is sent.
		writes := func() int {
			return f.Count("PATCH") + f.Count("PUT") + f.Count("POST /api") + f.Count("POST /acme/shop.git/git-receive")
		}
		before := writes()
		var both struct{ Tasks []protocol.Result }
		if m.tenon("publish", string(first.Task), string(second.Task)).Want(0).JSON(&both); len(both.Tasks) != 2 || writes() != before {
			t.Errorf("a repeat wrote to the forge, or gave %+v", both)
		}
		wantReason(t, m.publish(second, "--into", "other"), protocol.ReasonPublishFailed, "goes into main")

		// An undo is published as its revert commit.
		f.With(func() { f.All[0].Title = "A person's title" })
		if undone := m.tenon("undo", string(second.Task)).Want(0).Result(); undone.Next != "tenon publish "+string(second.Task) {
			t.Errorf("next is %q", undone.Next)
		}
		m.tenon("publish", string(second.Task)).Want(0)
		p = onlyPull(t, m.site)
		wantAll(t, p.Title+p.Body, "A person's title", "undoes task `"+string(second.Task))

		third := m.land("fix/cart", "c.txt")
		pushed := m.tip("fix/cart")
		f.With(func() { f.All[0].State = "closed" })
		wantReason(t, m.publish(third), protocol.ReasonPullRequestClosed, want.URL)
		if m.tip("fix/cart") != pushed {
			t.Error("the branch of a closed pull request was pushed")
		}

		// What is merged is done with, and what comes after it needs a new pull request.
		f.With(func() { f.All[0].State = "open" })
		m.publish(third).Want(0)
		f.With(func() { f.All[0].State = "merged" })
		if seen := m.publish(third).Want(0).Result().PullRequest; seen.State != protocol.PullRequestMerged || len(f.Pulls()) != 1 {
			t.Errorf("after the merge: %+v", seen)
		}
		if seen := m.publish(m.land("fix/cart", "d.txt")).Want(0).Result().PullRequest; seen.State != protocol.PullRequestOpen || len(f.Pulls()) != 2 {
			t.Errorf("new work after the merge: %+v", seen)
		}
	})
}

// loseReply serves a request, and hangs up in place of the reply.
func (f *standIn) loseReply(_ http.ResponseWriter, r *http.Request) {
	f.Serve(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func TestTroubleAtTheForge(t *testing.T) {
	onStandIns(t, func(t *testing.T, f *standIn, m *member) {
		f.Once("POST", f.ListPath(), f.loseReply)
		m.publish(m.land("lost", "a.txt")).Want(0)
		if opened := f.Count("POST " + f.ListPath()); opened != 1 {
			t.Errorf("after a lost reply, %d requests asked for a pull request", opened)
		}
		f.Once("POST", "git-receive-pack", f.loseReply)
		task := m.land("lost", "b.txt")
		m.publish(task).Want(0)

		// Someone opens it between Tenon's look and its request.
		f.Once("POST", f.ListPath(), func(w http.ResponseWriter, r *http.Request) {
			f.With(func() { f.Add(pull{Branch: "twice", Into: "main", Title: "Mine", Body: "By hand."}) })
			f.Serve(w, r)
		})
		m.publish(m.land("twice", "a.txt")).Want(0)
		wantAll(t, f.Pulls()[1].Title+f.Pulls()[1].Body, "MineBy hand.", "I added a.txt")

		// A task that asks to be published waits while the forge is down, lets others land, and goes on by itself.
		f.Always(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		waiting := wantReason(t, m.tenon(adding("down", "a.txt", "--publish", target)...), protocol.ReasonForgeUnavailable, "has landed")
		m.land("down", "b.txt")
		f.Always(nil)
		if r := m.settled(waiting.Task); r.Status != protocol.StatusCompleted || r.PullRequest == nil {
			t.Fatalf("%+v", r)
		}

		lacking := wantReason(t, m.withToken("", adding("token", "a.txt", "--publish", target)...), protocol.ReasonTokenNeeded, "$"+tokenEnv)
		const wrong = "tok-0000expired0000"
		if out := m.withToken(wrong, "publish", string(lacking.Task)); strings.Contains(out.Stdout+out.Stderr, wrong) {
			t.Errorf("the forge's echo of a token is shown: %s", out.Stdout)
		} else {
			wantReason(t, out, protocol.ReasonTokenNeeded, "401")
		}
		harness.Eventually(t, "it is published from a shell with the token", func() bool { return m.tenon("publish", string(lacking.Task)).Exit == 0 })

		harness.Must(t, os.WriteFile(filepath.Join(f.site().clone, "hooks/pre-receive"), []byte("#!/bin/sh\necho Ask the release manager\nexit 1\n"), 0o755))
		wantReason(t, m.publish(m.land("guarded", "a.txt")), protocol.ReasonPublishFailed, "Ask the release manager")

		// A rate limit is kept for as long as the forge says.
		reset := strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)
		f.Always(func(w http.ResponseWriter, _ *http.Request) {
			prefix, status := "RateLimit-", http.StatusTooManyRequests
			if f.API == protocol.ForgeGitHub {
				prefix, status = "X-RateLimit-", http.StatusForbidden
			}
			w.Header().Set(prefix+"Remaining", "0")
			w.Header().Set(prefix+"Reset", reset)
			w.WriteHeader(status)
		})
		before := f.Count("")
		wantReason(t, m.publish(task), protocol.ReasonForgeUnavailable, "rate limit")
		wantReason(t, m.publish(task), protocol.ReasonForgeUnavailable, "rate limit")
		if sent := f.Count("") - before; sent != 1 {
			t.Errorf("%d requests went to a forge whose limit is spent", sent)
		}
	})
}

func TestNothingDivertsTheToken(t *testing.T) {
	t.Parallel()
	f := newStandIn(t, protocol.ForgeGitHub)
	m := join(t, f.site())
	var strayed atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Add(1) }))
	defer elsewhere.Close()
	task := m.land("work", "a.txt")

	for _, path := range []string{"/repos/acme/shop", "/info/refs"} {
		f.Once("GET", path, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL+r.URL.RequestURI(), http.StatusTemporaryRedirect)
		})
		wantReason(t, m.publish(task), protocol.ReasonPublishFailed, "follows no redirect")
	}

	ran := filepath.Join(harness.TempDir(t), "ran")
	hook := filepath.Join(m.dir, ".git/hooks/pre-push")
	harness.Must(t, os.WriteFile(hook, []byte("#!/bin/sh\ntouch "+ran+"\n"), 0o755))
	for _, scope := range []string{"--local", "--global"} {
		for name, value := range map[string]string{
			"url." + elsewhere.URL + "/.insteadOf": "http://", "url." + elsewhere.URL + "/.pushInsteadOf": "http://", "remote.forge.pushurl": elsewhere.URL,
			"http.proxy": elsewhere.URL, "credential.helper": hook, "core.askPass": hook, "core.hooksPath": filepath.Dir(hook),
			"remote.forge.mirror": "true", "push.followTags": "true",
		} {
			m.git("config", scope, name, value)
		}
	}
	var pushing atomic.Int64
	// While git pushes, no process but the stack itself has the token.
	f.Once("POST", "git-receive-pack", func(w http.ResponseWriter, r *http.Request) {
		files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range files {
			if command, _ := os.ReadFile(file); strings.Contains(string(command), filepath.Dir(m.Home)) && strings.HasPrefix(string(command), "git\x00") {
				pushing.Add(1)
				if environ, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "environ")); strings.Contains(string(command)+string(environ), token) {
					t.Errorf("%q has the token", command)
				}
			}
		}
		f.Serve(w, r)
	})
	m.publish(task).Want(0)
	if _, err := os.Stat(ran); err == nil || strayed.Load() != 0 {
		t.Errorf("a program of the repository's ran (%v), or another server had %d requests", err == nil, strayed.Load())
	}
	if runtime.GOOS == "linux" && pushing.Load() == 0 {
		t.Error("no git was seen pushing")
	}
	if refs := f.Git("for-each-ref", "--format=%(refname)"); refs != "refs/heads/main\nrefs/heads/work\nrefs/notes/tenon" {
		t.Errorf("the forge has:\n%s", refs)
	}
	wantReason(t, m.tenon(adding("work", "b.txt", "--env", tokenEnv)...), protocol.ReasonOutOfScope, "no command is given")
	m.holdsNoToken()
}

func TestWhereAPullRequestGoes(t *testing.T) {
	t.Parallel()
	f := newStandIn(t, protocol.ForgeGitLab)
	m := join(t, f.site())
	m.git("switch", "-q", "-c", "release")
	m.commitByHand("release.txt")
	m.git("push", "-q", "origin", "release")
	if r := m.tenon(adding("backport", "a.txt", "--base", "release", "--publish", target)...).Want(0).Result(); r.PullRequest.Into != "release" {
		t.Errorf("%+v", r.PullRequest)
	}
	start := m.tip("main")
	wantReason(t, m.tenon(adding("main", "a.txt", "--publish", target)...), protocol.ReasonPublishFailed, "does not push to that")
	if m.tip("main") != start {
		t.Error("the default branch was pushed")
	}
	task := m.land("moved", "a.txt")
	wantReason(t, m.publish(task, "--into", "nowhere"), protocol.ReasonPublishFailed, "has no branch")
	wantReason(t, m.tenon("publish", string(task.Task), "--to", "work:acme/other"), protocol.ReasonPublishFailed, "404")
	m.git("branch", "-f", "moved", "release")
	wantReason(t, m.publish(task), protocol.ReasonPublishFailed, "no longer holds")

	// The branch that --commit makes is published too, with a pack that git sends in chunks.
	big := fmt.Sprintf("head -c %d /dev/urandom > big.bin", 3<<20)
	r := m.tenon("run", "--commit", "--allow", "version_control", "--accept", "auto", "--check", "true", "--publish", target, "--", "sh", "-c", big).Want(0).Result()
	if m.tip(r.Branch) != r.Commit {
		t.Errorf("%+v", r)
	}
	wantAll(t, f.Pulls()[1].Body, "1 commit that this Tenon did not make", "Add release.txt by hand")

	// A bare repository has all that it takes.
	bare := filepath.Join(harness.TempDir(t), "shop.git")
	m.git("clone", "-q", "--bare", m.site.clone, bare)
	m.Tenon("", "workspace", "add", "bare", bare).Want(0)
	m.tenon(adding("from-bare", "a.txt", "--workspace", "bare", "--publish", target)...).Want(0)
	m.verify("from-bare", m).Want(0)
	wantAll(t, m.Tenon("", "forge", "list").Want(0).Stdout, "work", "gitlab", f.Server.URL, tokenEnv)
}

// The suite against Gitea also tries each step by itself.
func TestKilledAtEachStep(t *testing.T) {
	t.Parallel()
	killAt(t, newStandIn(t, protocol.ForgeGitHub).site(), []string{"publish.looked", "publish.noted", "publish.pushed", "publish.described"})
}

// The second home does all its work between the first one's look and its push.
func TestTwoHomesRace(t *testing.T) {
	t.Parallel()
	f := newStandIn(t, protocol.ForgeGitLab)
	race(t, f.site(), func(first, second func()) {
		f.Once("POST", "git-receive-pack", func(w http.ResponseWriter, r *http.Request) {
			second()
			f.Serve(w, r)
		})
		first()
	})
}
