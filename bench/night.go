package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	suite = "go test ./..."
	// warmUpChores is enough for a small night to build each package, and to land a group.
	warmUpChores = 6
	// maxBacklog keeps the script's arguments within what a system allows.
	maxBacklog = 500
)

// script is what a user does without Tenon. Its arguments are the branch and the agents. It merges and tests in one
// checkout, since Go's cache serves only at the same path, and so runs only the tests that a change can affect.
const script = `git checkout -qb "$1" main && shift || exit
for agent; do
	git worktree add -q -B task ../stage main &&
		(cd ../stage && sh -c "$agent" && git add -A && git commit -qm task) &&
		git worktree remove ../stage || exit
	if git merge -q --no-edit task; then
		echo testing
		` + suite + ` || git reset -q --hard ORIG_HEAD
	else
		git merge --abort || exit
	fi
done`

// nightBench has the same repository twice. Each night starts from main, and lands on a branch of its own.
type nightBench struct {
	*stack
	workspace, checkout string
	nights              int
	// read is how far the ledger has been searched for runs of the suite.
	read protocol.Seq
}

// night compares a batch under auto, from submission to landed, with a script that merges and tests each task.
func (b *bench) night() (err error) {
	if b.backlog < 1 || b.backlog > maxBacklog || b.packages < 2 || b.packages > len(sources) {
		return fmt.Errorf("-backlog is from 1 to %d, and -packages from 2 to %d", maxBacklog, len(sources))
	}
	s, err := b.newStack("night")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.down()) }()
	n := &nightBench{stack: s, workspace: filepath.Join(s.folder, "workspace"), checkout: filepath.Join(s.folder, "checkout")}
	if err := n.prepare(); err != nil {
		return err
	}
	of := func(count int) (tenon, baseline side) {
		chores := backlogOf(count)
		return side{"Tenon", func() (float64, error) { return n.withTenon(chores) }},
			side{"The script", func() (float64, error) { return n.withScript(chores) }}
	}
	tenon, baseline := of(warmUpChores)
	if _, err := takeTurns(1, tenon, baseline); err != nil {
		return err
	}
	tenon, baseline = of(b.backlog)
	return b.compareWarm(b.slowRounds, wholeNight, "s", tenon, baseline)
}

// prepare has each side run the suite on main, with a cache of its own that starts empty.
func (n *nightBench) prepare() error {
	for _, repo := range []string{n.workspace, n.checkout} {
		if err := n.makeModule(repo, max(n.backlog, warmUpChores)); err != nil {
			return err
		}
	}
	_, withTenon := output(n.tenon(n.workspace, "check", "--check", suite))
	_, byHand := output(n.command(n.checkout, "sh", "-c", suite))
	_, _, err := n.newRuns() // that one belongs to no night
	return errors.Join(withTenon, byHand, err)
}

func (n *nightBench) newBranch() string {
	n.nights++
	return fmt.Sprint("night", n.nights)
}

// withTenon runs the batch of docs/guides/backlog.md, under auto, since nobody reviews for the script either.
func (n *nightBench) withTenon(chores []chore) (seconds float64, err error) {
	branch := n.newBranch()
	var tasks []map[string]any
	for _, c := range chores {
		tasks = append(tasks, map[string]any{"objective": c.mark(branch), "agent": []string{"sh", "-c", n.agent(c, branch)}})
	}
	batch, err := json.Marshal(map[string]any{
		"id": branch, "jobs": 4, "branch": branch, "also_allow": []string{"version_control"},
		"checks": []protocol.Check{{Run: suite}}, "accept": []string{protocol.Auto}, "tasks": tasks,
	})
	file := filepath.Join(n.folder, branch+".json")
	if err := errors.Join(err, os.WriteFile(file, batch, 0o644)); err != nil {
		return 0, err
	}
	var printed []byte
	took, _ := timed(func() (err error) { // it does not exit 0 if any task has stopped
		printed, err = n.tenon(n.workspace, "batch", file).CombinedOutput()
		return err
	})()
	if err := n.verifyNight(n.workspace, branch, chores); err != nil {
		return 0, fmt.Errorf("%w\n%s", err, printed)
	}
	runs, spent, err := n.newRuns()
	n.note("Tenon: %d tasks in %.1f s, with %d runs of the suite that took %.1f s together", len(chores), took/1000, runs, spent)
	return took / 1000, err
}

// newRuns counts the runs that gave the verdicts of the last night. Those that only fill a cache are not recorded.
func (n *nightBench) newRuns() (runs int, seconds float64, err error) {
	for event, err := range n.conns[0].Events(n.ctx, "", n.read) {
		if err != nil {
			return 0, 0, err
		}
		n.read = event.Seq
		if event.Kind != protocol.KindCheckCompleted {
			continue
		}
		var check protocol.CheckCompleted
		if err := json.Unmarshal(event.Data, &check); err != nil {
			return 0, 0, err
		}
		if check.Exit != nil && check.Shared == 0 {
			runs, seconds = runs+1, seconds+check.Seconds
		}
	}
	return runs, seconds, nil
}

func (n *nightBench) withScript(chores []chore) (seconds float64, err error) {
	branch := n.newBranch()
	args := []string{"-c", script, "script", branch}
	for _, c := range chores {
		args = append(args, n.agent(c, branch))
	}
	var printed []byte
	took, err := timed(func() (err error) {
		printed, err = output(n.command(n.checkout, "sh", args...))
		return err
	})()
	if err != nil {
		return 0, err
	}
	n.note("The script: %d tasks in %.1f s, with %d runs of the suite", len(chores), took/1000, strings.Count(string(printed), "testing\n"))
	return took / 1000, n.verifyNight(n.checkout, branch, chores)
}
