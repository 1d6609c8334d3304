package effect

import (
	"cmp"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/gitcommit"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// What a call does besides, if its task lands on a branch. The landing itself is in landing.go.

// canLand fails a task before it spends anything, if its branch cannot be written.
func (j job) canLand() error {
	if j.Branch == "" {
		return nil
	}
	repo, err := j.Repository()
	if err != nil {
		return err
	}
	return uncommittable(gitcommit.CheckBranch(repo))
}

// asCommitted returns a change as git add would store it, so that what is checked and approved is what is committed.
// With an error, it returns the change as it was.
func (c *call) asCommitted(made evidence) (evidence, error) {
	from := made.base.Source()
	if from == nil {
		return made, nil
	}
	repo, err := c.Repository()
	if err != nil {
		return made, err
	}
	below, fetch := made.below()
	stored, contents, err := gitcommit.AsStored(c.Lasting(), repo, from.Commit, below, made.change, fetch)
	switch {
	case err != nil:
		return made, uncommittable(err)
	case stored.Hash() == made.change.Hash():
		return made, nil
	case len(stored) == 0:
		return made, protocol.Problemf(protocol.ReasonNoChange, "the change alters only modes or line ends that git does not store")
	}
	candidate, err := made.base.Apply(stored)
	if err != nil {
		return made, err
	}
	if c.asked.Source == protocol.SourceRetry {
		paths := tree.Diff(made.candidate, candidate).Paths()
		return made, protocol.Problemf(protocol.ReasonCommitFailed, "git would store %s with another mode or other line ends, and a retry alters nothing; "+
			"use tenon checkout and tenon amend, or tenon revise", change.Quote(paths)).On(paths).At(fieldBranch)
	}
	made.change, made.contents, made.candidate = stored, contents, candidate
	return made, nil
}

// below returns the changes that e builds on as one, and a fetch of their new contents and of e's.
func (e evidence) below() (change.Change, change.Fetch) {
	if len(e.under) == 0 {
		return nil, e.contents
	}
	below, contents := e.under[len(e.under)-1].pile.Whole()
	theirs := map[protocol.Hash]bool{}
	for _, f := range below {
		if f.After != nil {
			theirs[f.After.Hash] = true
		}
	}
	return below, func(hash protocol.Hash) ([]byte, error) {
		if theirs[hash] {
			return contents(hash)
		}
		return e.contents(hash)
	}
}

// commitWords returns the message of the agent's last commit in its stage, or else the proposer's closing words.
func (c *call) commitWords() string {
	if c.Branch == "" {
		return ""
	}
	var message string
	if c.stage != nil {
		message = lastCommitMessage(c.stage.Dir)
	}
	words := strings.TrimSpace(c.RedactText(cmp.Or(message, c.words)))
	if len(words) > protocol.MaxCommitWords {
		words = words[:protocol.MaxCommitWords-len("…")] + "…"
	}
	return strings.ToValidUTF8(words, "")
}

var gitComment = lazy.Regexp(`(?m)^# -+ >8 -+$(?s:.*)|^#([ \t].*)?(\n|$)`)

// lastCommitMessage reads the file in which git commit leaves its message, since git never runs in a stage outside
// the sandbox. A file that is too long counts for nothing: cutting it could leave half of a secret.
func lastCommitMessage(stage string) string {
	root, err := os.OpenRoot(stage)
	if err != nil {
		return ""
	}
	defer func() { _ = root.Close() }()
	const name = ".git/COMMIT_EDITMSG"
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > protocol.MaxText {
		return ""
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, protocol.MaxText))
	return strings.TrimSpace(gitComment().ReplaceAllString(string(text), ""))
}
