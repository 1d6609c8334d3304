package gitcommit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/branch"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// Step is one commit of a landing.
type Step struct {
	Change  change.Change
	Message string
}

// Plan is commits to add to a branch. Each holds the very bytes of its change, which [AsStored] has converted.
type Plan struct {
	Repo   branch.Repository
	Branch string
	// Tip is where the branch must still be, or empty if it must not exist. Parent is what the first step is made on.
	Tip, Parent string
	Steps       []Step
	Fetch       change.Fetch
	// Restores says that the steps only put back what git has stored before.
	Restores bool
	// Lock, if set, is kept open by the git that moves the branch, which goes on if this process dies.
	Lock *os.File
}

// Landing is a plan whose commits have been made, out of the repository's sight.
type Landing struct {
	Plan
	// Last is the newest of them.
	Last  string
	draft draft
}

// ErrMoved says that the branch was no longer where the plan has it, and was left alone.
var ErrMoved = errors.New("someone else has moved the branch")

const draftRef = "refs/tenon/landing"

// Prepare makes the commits, and writes nothing to the repository. Close the result.
func Prepare(ctx context.Context, plan Plan) (*Landing, error) {
	if err := CheckBranch(plan.Repo); err != nil {
		return nil, err
	}
	d, err := newDraft(ctx, plan.Repo, plan.Parent, plan.Fetch)
	if err != nil {
		return nil, err
	}
	l := &Landing{Plan: plan, draft: d}
	if err := l.build(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Close removes what Prepare made.
func (l *Landing) Close() { l.draft.close() }

func (l *Landing) build(ctx context.Context) error {
	git := l.draft.proxy
	author, err := git.Line(ctx, nil, "var", "GIT_AUTHOR_IDENT")
	if err != nil {
		return err
	}
	ids := map[change.Entry]string{}
	err = feed(ctx, git, func(w io.Writer) error { return l.describe(w, author, ids) }, "fast-import", "--quiet", "--done")
	if err != nil {
		return err
	}
	if l.Last, err = git.Resolve(ctx, draftRef); err != nil {
		return err
	}
	return l.verify(ctx, ids)
}

// describe writes the commits as git-fast-import(1) reads them, and notes the id of each content.
func (l *Landing) describe(w io.Writer, author string, ids map[change.Entry]string) error {
	out := bufio.NewWriter(w)
	for i, step := range l.Steps {
		fmt.Fprintf(out, "commit %s\ncommitter %s\ndata %d\n%s\n", draftRef, author, len(step.Message), step.Message)
		if i == 0 {
			fmt.Fprintf(out, "from %s\n", l.Parent)
		}
		for _, f := range step.Change {
			if f.After == nil {
				fmt.Fprintf(out, "D %s\n", quote(l.Repo.Prefix+f.Path))
			}
		}
		for _, f := range step.Change {
			if f.After == nil {
				continue
			}
			if f.After.Type == change.TypeFile && f.After.Mode != storedMode(f.After) {
				return &RefusedError{[]string{f.Path}, fmt.Sprintf("git cannot store the mode %o, which it was checked with", f.After.Mode)}
			}
			content, err := f.After.Content(l.Fetch)
			if err != nil {
				return err
			}
			ids[*f.After] = l.draft.config.BlobID(content)
			fmt.Fprintf(out, "M %s inline %s\ndata %d\n%s\n", gitMode(f.After), quote(l.Repo.Prefix+f.Path), len(content), content)
		}
	}
	fmt.Fprint(out, "done\n")
	return out.Flush()
}

// quote spells a path in the style of C.
func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// verify makes sure that the last commit is the parent with the steps and nothing else, and that git would check it out.
func (l *Landing) verify(ctx context.Context, ids map[change.Entry]string) error {
	var whole change.Change
	for _, step := range l.Steps {
		whole = whole.Then(step.Change)
	}
	d := l.draft
	if err := d.refuseSubmodules(whole); err != nil {
		return err
	}
	results := make([]blob, len(whole))
	var written []byte
	for i, f := range whole {
		if f.After != nil {
			results[i], written = blob{gitMode(f.After), ids[*f.After]}, append(written, d.prefix+f.Path+"\x00"...)
		}
	}
	if err := d.verify(ctx, l.Last, whole, results); err != nil {
		return err
	}
	if _, err := d.proxy.Run(ctx, nil, "read-tree", l.Last); err != nil || l.Restores {
		return err
	}
	return d.refuseFiltered(ctx, d.proxy, whole, written)
}

// Move stores the commits in the repository, and then moves the branch to the last in one step, unless ready objects
// or the branch has moved. After any error it is for [Landed] to say where the branch is.
func (l *Landing) Move(ctx context.Context, ready func() error) error {
	repo, err := asWriter(l.Repo.Repo, "--branch")
	if err != nil {
		return err
	}
	b, err := newBuilder(ctx, repo, "", nil)
	if err != nil {
		return err
	}
	defer b.close()
	pack := func(w io.Writer) error {
		return l.draft.proxy.Stream(ctx, []byte(l.Last+"\n^"+l.Parent+"\n"), w, "pack-objects", "--revs", "--stdout", "--quiet")
	}
	if err := feed(ctx, b.proxy, pack, "unpack-objects", "-q"); err != nil {
		return err
	}
	if err := ready(); err != nil {
		return err
	}
	patient := b.proxy.With("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.filesRefLockTimeout", "GIT_CONFIG_VALUE_0=2000")
	_, err = patient.Holding(l.Lock).Run(ctx, nil, "update-ref", "--no-deref", "-m", "tenon: land", branch.Heads+l.Branch, l.Last, l.Tip)
	if err == nil {
		return nil
	}
	if tip, unread := l.Repo.Tip(ctx, l.Branch); unread == nil && tip != l.Tip {
		return ErrMoved
	}
	return err
}

// feed runs git on what produce writes.
func feed(ctx context.Context, git gitrepo.Repo, produce func(io.Writer) error, args ...string) error {
	input, err := os.CreateTemp("", "tenon-commit-")
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()
	if err := errors.Join(os.Remove(input.Name()), produce(input)); err != nil {
		return err
	}
	if _, err := input.Seek(0, io.SeekStart); err != nil {
		return err
	}
	cmd := git.Command(ctx, args...)
	cmd.Stdin = input
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s failed (%w): %.500q", args[0], err, bytes.TrimSpace(out))
	}
	return nil
}

// Landed returns the count commits that end in last, oldest first, or none if the branch does not have last.
func Landed(ctx context.Context, repo branch.Repository, name, last string, count int) (made []Result, err error) {
	if holds, err := repo.Holds(ctx, name, last); !holds {
		return nil, err
	}
	for range count {
		r, err := Result{Branch: name, Commit: last}.described(ctx, repo.Repo)
		if err != nil {
			return nil, err
		}
		made, last = append(made, r), r.Parent
	}
	slices.Reverse(made)
	return made, nil
}
