package faults

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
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
	installed      kind = "setup"   // changes what a setup step installs
	reverted       kind = "revert"  // lands on a branch, and is undone there
	published      kind = "publish" // states publish
	publishedLater kind = "tenon publish"
	onABranch      kind = " on a branch" // follows another kind
)

const (
	target   = "work:acme/shop"
	tokenEnv = "FORGE_TOKEN"
)

// repository is a site that git tracks. It knows each branch that Tenon should have made.
type repository struct {
	*site
	branches map[string]span
	forge    *forgetest.StandIn
	pushed   []string
}

// span is the commits after from, up to tip.
type span struct{ from, tip string }

func newRepository(w *site) *repository {
	w.stack.Repo(w.dir)
	w.stack.Git(w.dir, "config", "maintenance.auto", "false") // It would take locks of its own, in the background.
	return &repository{site: w, branches: map[string]span{}}
}

func (w *site) git(args ...string) (string, error) {
	out := w.stack.Run(w.stack.Command(w.dir, "git", args...))
	if out.Exit != 0 {
		return "", fmt.Errorf("git %s: %s", strings.Join(args, " "), out.Stderr)
	}
	return out.Stdout, nil
}

func (w *site) readBranch() (map[string]string, error) {
	packed, err := w.git("archive", w.branch)
	files, archive := map[string]string{}, tar.NewReader(strings.NewReader(packed))
	for err == nil {
		var header *tar.Header
		if header, err = archive.Next(); errors.Is(err, io.EOF) {
			return files, nil
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			var text []byte
			text, err = io.ReadAll(archive)
			files[header.Name] = string(text)
		}
	}
	return nil, err
}

// judgeCommits fails unless a branch has one commit for each recent task that landed and one for each undo, and no
// other. Each must get a note with one receipt.
func (r *repository) judgeCommits(ctx context.Context, branch string) error {
	var want, got []string
	for _, task := range r.recent {
		result, err := r.get(ctx, task)
		switch {
		case err != nil:
			return err
		case result.Reason == protocol.ReasonUndone:
			want = append(want, result.Actions[len(result.Actions)-1].Commit, result.Commit)
		case result.Landed:
			want = append(want, result.Commit)
		}
	}
	listed, err := r.git("rev-list", "--boundary", "main.."+branch)
	if got = strings.Fields(listed); err != nil || len(got) < 2 {
		return errors.Join(fmt.Errorf("%s has no commit", branch), err)
	}
	got, from := got[:len(got)-1], strings.TrimPrefix(got[len(got)-1], "-")
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("%s has the commits %s, and the record has %s", branch, got, want)
	}
	r.branches[branch] = span{from, got[0]}
	for _, commit := range got {
		var note string
		err := poll(ctx, func() (bool, error) {
			note, _ = r.git("notes", "--ref=tenon", "show", commit)
			return note != "", nil
		})
		if receipts := len(strings.Fields(note)); receipts != 1 {
			return errors.Join(fmt.Errorf("the note of %s has %d receipts; git's locks: %q", commit, receipts, r.locks()), err)
		}
		r.counts.add(notedCommits, 1)
	}
	return nil
}

// inFolder has chores land in the repository's own files, which the user then commits.
func (r *repository) inFolder(plain ...chore) (chores []chore) {
	for _, c := range plain {
		chores = append(chores, chore{c.kind, func(ctx context.Context, random *rand.Rand) (protocol.Status, error) {
			status, err := c.do(ctx, random)
			if err == nil {
				_, err = r.git("add", "-A")
			}
			if err == nil {
				_, err = r.git("commit", "-q", "-m", "Keep that")
			}
			return status, err
		}})
	}
	return chores
}

// land runs a task that must complete.
func (w *site) land(ctx context.Context, j *job) (protocol.Result, error) {
	result, err := w.run(ctx, j)
	if err == nil && result.Status != protocol.StatusCompleted {
		err = fmt.Errorf("%s is %s: %s", j.id, result.Status, result.Message)
	}
	return result, err
}

func (r *repository) commit(ctx context.Context, _ *rand.Rand) error {
	result, err := r.land(ctx, r.next(committed))
	if err != nil {
		return err
	}
	inBranch := site{dir: r.dir, stack: r.stack, branch: result.Branch}
	return errors.Join(inBranch.want(r.files), r.judgeCommits(ctx, result.Branch))
}

// setupFiles are those of a project whose step "installs" the version in lock.
var setupFiles = map[string]string{".gitignore": "mods\n", "lock": "first\n"}

// bump changes the version. The agent and the check each fail on a result that is half made, or that of another version.
func (r *repository) bump(ctx context.Context, _ *rand.Rand) error {
	const whole = "cmp lock mods/first && cmp lock mods/last"
	j := &job{kind: installed, spec: r.newSpec(), after: maps.Clone(r.files)}
	j.after["lock"] = j.spec.Key + "\n"
	j.spec.Setup = []protocol.SetupStep{{
		Run: "mkdir mods && cp lock mods/first && sleep 0.1 && cp lock mods/last", Inputs: []string{"lock"}, Outputs: []string{"mods"},
	}}
	j.spec.Agent = []string{"sh", "-c", whole + " && echo " + j.spec.Key + " > lock"}
	j.spec.Accept, j.spec.Checks = []string{protocol.Auto}, []protocol.Check{{Run: whole}}
	result, err := r.land(ctx, j)
	if err == nil && !slices.ContainsFunc(result.Setup, func(run protocol.SetupRun) bool { return run.Changed }) {
		err = fmt.Errorf("the check did not have the new version: %+v", result.Setup)
	}
	return err
}

// onBranches has each chore land on a new branch, and leave the repository's own files alone.
func (r *repository) onBranches(plain ...chore) (chores []chore) {
	for _, c := range plain {
		chores = append(chores, mustComplete(c.kind+onABranch, func(ctx context.Context, random *rand.Rand) error {
			own, branch := r.files, fmt.Sprint("work-", r.tasks)
			r.branch = branch
			if _, err := c.do(ctx, random); err != nil {
				return err
			}
			r.branch = ""
			return errors.Join(r.want(own), r.judgeCommits(ctx, branch))
		}))
	}
	return chores
}

func (r *repository) revert(ctx context.Context, _ *rand.Rand) error {
	before, j := r.files, r.next(agent)
	if _, err := r.land(ctx, j); err != nil {
		return err
	}
	return r.undo(ctx, j, before)
}

// useForge starts a forge that has the repository's main branch.
func (r *repository) useForge(t *testing.T, api protocol.ForgeAPI) {
	r.forge = forgetest.New(t, api)
	r.stack.Git(r.dir, "push", "-q", r.forge.Clone(), "main")
	r.stack.Tenon("", "forge", "add", "work", "--api", string(api), "--url", r.forge.Server.URL, "--key-env", tokenEnv).Want(0)
}

// publish has two tasks publish themselves. The first opens the pull request, and the second updates it.
func (r *repository) publish(ctx context.Context, _ *rand.Rand) error {
	for range 2 {
		j := r.next(supplied)
		j.spec.Publish = []string{target}
		result, err := r.land(ctx, j)
		if err == nil {
			err = r.judgePull(result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *repository) publishLater(ctx context.Context, _ *rand.Rand) error {
	j := r.next(agent)
	if _, err := r.land(ctx, j); err != nil {
		return err
	}
	// A refusal may only mean that an earlier copy is under way.
	_, refusal := insist(ctx, func(ctx context.Context) (protocol.Result, error) { return r.client.Publish(ctx, j.id, target, "") })
	result, err := r.settle(ctx, j)
	if err == nil {
		err = r.judgePull(result)
	}
	if err != nil {
		return errors.Join(err, refusal)
	}
	return nil
}

// judgePull fails unless the forge has the task's commit with one receipt, and one pull request that tells of it.
func (r *repository) judgePull(result protocol.Result) error {
	pulls := slices.DeleteFunc(r.forge.Pulls(), func(p forgetest.Pull) bool { return p.Branch != r.branch })
	tip := r.forge.Git("rev-parse", "refs/heads/"+r.branch)
	receipts := len(strings.Fields(r.forge.Git("notes", "--ref=tenon", "show", result.Commit)))
	switch said := result.PullRequest; {
	case len(pulls) != 1 || said == nil || int(said.Number) != pulls[0].Number || said.Commit != result.Commit:
		return fmt.Errorf("the result has the pull request %+v, and the forge has %+v", said, pulls)
	case !strings.Contains(pulls[0].Body, string(result.Task)):
		return fmt.Errorf("the pull request does not tell of %s:\n%s", result.Task, pulls[0].Body)
	case tip != result.Commit || receipts != 1:
		return fmt.Errorf("at the forge the branch is at %q, and %s has %d receipts", tip, result.Commit, receipts)
	}
	if !slices.Contains(r.pushed, r.branch) {
		r.pushed = append(r.pushed, r.branch)
		r.counts.add(pullRequests, 1)
	}
	return nil
}

// locks returns the lock files in the repository, each of which would stop some git command.
func (r *repository) locks() (found []string) {
	_ = fs.WalkDir(os.DirFS(r.dir), ".git", func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == ".lock" {
			found = append(found, path)
		}
		return nil
	})
	return found
}

// judgeAtEnd fails unless the repository is sound, and its branches, their notes and the forge are still as they were judged.
func (r *repository) judgeAtEnd(t *testing.T) {
	t.Helper()
	s, key := r.stack, harness.TempDir(t)
	harness.WriteFiles(t, key, map[string]string{"ledger.pub": s.Tenon("", "key").Want(0).Stdout})
	s.Git(r.dir, "fsck", "--strict")
	if locks := r.locks(); locks != nil {
		t.Errorf("%s is left with the locks %q", r.name, locks)
	}
	for line := range strings.Lines(s.Git(r.dir, "for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads")) {
		if branch, tip, _ := strings.Cut(strings.TrimSpace(line), " "); branch != "main" && r.branches[branch].tip != tip {
			t.Errorf("in %s, %s is at %s; want %q", r.name, branch, tip, r.branches[branch].tip)
		}
	}
	for branch, commits := range r.branches {
		s.Tenon(r.dir, "verify", "--range", commits.from+".."+branch, "--key", filepath.Join(key, "ledger.pub")).Want(0)
	}
	notes := s.Git(r.dir, "log", "--branches", "--notes=tenon", "--format=%N")
	if receipts, want := len(strings.Fields(notes)), r.counts.counts[notedCommits]; receipts != want {
		t.Errorf("%s has %d receipts for %d commits", r.name, receipts, want)
	}
	if r.forge == nil {
		return
	}
	if pulls := r.forge.Pulls(); len(pulls) != len(r.pushed) {
		t.Errorf("%d branches were published, and the forge has %+v", len(r.pushed), pulls)
	}
	s.Git(r.forge.Clone(), "fsck", "--strict")
	for _, branch := range r.pushed {
		s.Tenon(r.forge.Clone(), "verify", "--range", r.branches[branch].from+".."+branch, "--key", filepath.Join(key, "ledger.pub")).Want(0)
	}
}
