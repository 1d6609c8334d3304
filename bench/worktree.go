package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const edit = "echo // edited >> src0/fmt/print.go"

// byHand is what a user does without Tenon.
const byHand = `git worktree add -q --detach ../stage && (cd ../stage && ` + edit + ` && git diff) > ../change.patch &&
git apply ../change.patch && git worktree remove --force ../stage`

// worktree compares a warm tenon run, with a one-line edit and the check true, with a git worktree by hand.
func (b *bench) worktree() (err error) {
	s, err := b.newStack("worktree")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.down()) }()
	repo := filepath.Join(s.folder, "repo")
	files, err := b.makeRepository(repo)
	if err != nil {
		return err
	}
	// Each side starts from a clean tree, and must leave the edit in it.
	once := func(cmd func() *exec.Cmd) func() (float64, error) {
		return func() (float64, error) {
			took, err := timed(func() error { _, err := output(cmd()); return err })()
			if err == nil {
				_, err = output(b.command(repo, "sh", "-c", "! git diff --quiet && git checkout -q ."))
			}
			return took, err
		}
	}
	err = b.compare(fmt.Sprintf("warm run, %d files", files), "ms",
		side{"tenon", once(func() *exec.Cmd {
			return s.tenon(repo, "run", "--check", "true", "--accept", "auto", "--", "sh", "-c", edit)
		})},
		side{"worktree", once(func() *exec.Cmd { return b.command(repo, "sh", "-c", byHand) })})
	peak, unknown := s.megabytes("VmHWM")
	fmt.Printf("%-28s the stack's peak memory %.0f MB\n", "", peak)
	return errors.Join(err, unknown)
}

func (b *bench) makeRepository(repo string) (files int, err error) {
	goroot, err := exec.CommandContext(b.ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return 0, err
	}
	for i := range b.copies {
		if err := os.CopyFS(filepath.Join(repo, fmt.Sprint("src", i)), os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src"))); err != nil {
			return 0, err
		}
	}
	listed, err := output(b.command(repo, "sh", "-c",
		"git init -q && git config gc.auto 0 && git add -A && git -c user.name=bench -c user.email=bench@example.com commit -qm start && sync && git ls-files"))
	return strings.Count(string(listed), "\n"), err
}
