package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const edit = "echo // edited >> src0/fmt/print.go"

// byHand is what a user does without Tenon.
const byHand = `git worktree add -q --detach ../stage && (cd ../stage && ` + edit + ` && git diff) > ../change.patch &&
git apply ../change.patch && git worktree remove --force ../stage`

// worktree compares a tenon run, with a one-line edit and the check true, with a git worktree by hand.
func (b *bench) worktree() error {
	repo := filepath.Join(b.dir, "repo")
	files, err := b.makeRepository(repo)
	if err != nil {
		return err
	}
	b.note("%d files", files)
	baseline := side{"By hand", func() (float64, error) { return b.timeEdit(b.command(repo, "sh", "-c", byHand)) }}
	if err := b.warmRuns(repo, baseline); err != nil {
		return err
	}
	homes := 0
	return b.compareWarm(b.slowRounds, firstRun, "ms", side{"Tenon", func() (float64, error) {
		homes++
		return b.runInNewHome(fmt.Sprint("unseen", homes), repo)
	}}, baseline)
}

func (b *bench) warmRuns(repo string, baseline side) (err error) {
	s, err := b.newStack("worktree")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.down()) }()
	err = b.compare(warmRun, "ms", side{"Tenon", func() (float64, error) { return b.timeEdit(s.runEdit(repo)) }}, baseline)
	peak, unknown := s.megabytes("VmHWM")
	b.note("the stack's peak memory is %.0f MB", peak)
	return errors.Join(err, unknown)
}

// runInNewHome times a run by a stack that is up, and has seen neither this workspace nor one like it.
func (b *bench) runInNewHome(name, repo string) (took float64, err error) {
	s := &stack{bench: b, folder: filepath.Join(b.dir, name)}
	if err = errors.Join(os.Mkdir(s.folder, 0o755), s.up()); err == nil {
		took, err = b.timeEdit(s.runEdit(repo))
	}
	err = errors.Join(err, s.down())
	syscall.Sync() // or the next side would pay for writing out the stages
	return took, err
}

func (s *stack) runEdit(repo string) *exec.Cmd {
	return s.tenon(repo, "run", "--check", "true", "--accept", "auto", "--", "sh", "-c", edit)
}

// timeEdit times a command that starts from a clean tree, and must leave the edit in it.
func (b *bench) timeEdit(cmd *exec.Cmd) (float64, error) {
	took, err := timed(func() error { _, err := output(cmd); return err })()
	if err == nil {
		_, err = output(b.command(cmd.Dir, "sh", "-c", "! git diff --quiet && git checkout -q ."))
	}
	return took, err
}

// goSource returns GOROOT/src.
func (b *bench) goSource() (string, error) {
	goroot, err := exec.CommandContext(b.ctx, "go", "env", "GOROOT").Output()
	return filepath.Join(strings.TrimSpace(string(goroot)), "src"), err
}

func (b *bench) makeRepository(repo string) (files int, err error) {
	source, err := b.goSource()
	if err != nil {
		return 0, err
	}
	for i := range b.copies {
		if err := os.CopyFS(filepath.Join(repo, fmt.Sprint("src", i)), os.DirFS(source)); err != nil {
			return 0, err
		}
	}
	listed, err := output(b.command(repo, "sh", "-c",
		"git init -q && git config gc.auto 0 && git add -A && git -c user.name=bench -c user.email=bench@example.com commit -qm start && sync && git ls-files"))
	return strings.Count(string(listed), "\n"), err
}
