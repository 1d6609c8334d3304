package gitrepo_test

import (
	"crypto/sha1"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

func TestAnIndexIsReadAsGitListsIt(t *testing.T) {
	for _, c := range []struct {
		name, format string
		steps        []string
		needsGit     bool
	}{
		{name: "plain", format: "sha1"},
		{name: "with flags", format: "sha256", steps: []string{"add --intent-to-add new", "update-index --assume-unchanged a"}},
		{name: "in conflict", format: "sha1", steps: []string{"switch -c other", "commit -am edit", "read-tree --empty", "read-tree -i -m main other main:d"}},
		{"compressed", "sha1", []string{"update-index --index-version=4"}, true},
		{"split", "sha1", []string{"update-index --split-index"}, true},
		{"sparse", "sha1", []string{"sparse-checkout set --sparse-index e"}, true},
		{"skipping a file that is there", "sha1", []string{"update-index --skip-worktree a", "config core.sparseCheckout true"}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			Git(t, dir, "init", "--object-format="+c.format)
			Repo(t, dir, Files{"a": "1", "d/a": Mode(0o755, "3"), "d/link": Link("a"), "d.x": "", "e/ odd\n\xff": "", "e/12345678": ""})
			Write(t, dir, Files{"a": "22", "new": ""})
			for _, step := range c.steps {
				Git(t, dir, strings.Fields(step)...)
			}
			repo, config := open(t, dir)
			for _, prefix := range []string{"", "d/", "none/"} {
				want, err := repo.Index(t.Context(), prefix)
				Must(t, err)
				got, err := repo.ReadIndex(t.Context(), prefix, config)
				if diff := cmp.Diff(want, got); err != nil || diff != "" {
					t.Errorf("below %q: %v (-git +ours):\n%s", prefix, err, diff)
				}
			}
			t.Setenv("PATH", "")
			if _, err := repo.ReadIndex(t.Context(), "", config); errors.Is(err, gitrepo.ErrNoGit) != c.needsGit {
				t.Errorf("without git: %v", err)
			}
		})
	}
}

func TestADamagedOrUnknownIndexIsLeftToGit(t *testing.T) {
	repo, config := open(t, Repo(t, t.TempDir(), Files{"name": ""}))
	file := filepath.Join(repo.GitDir, "index")
	whole, err := os.ReadFile(file)
	Must(t, err)
	t.Setenv("PATH", "")
	extended := append(slices.Clone(whole[:len(whole)-sha1.Size]), "link\x00\x00\x00\x00"...)
	sum := sha1.Sum(extended)
	for _, damaged := range []string{
		"", string(whole[:40]), string(whole[:len(whole)-1]), strings.Replace(string(whole), "name", "nome", 1), string(extended) + string(sum[:]),
	} {
		Must(t, os.WriteFile(file, []byte(damaged), 0o644))
		if _, err := repo.ReadIndex(t.Context(), "", config); !errors.Is(err, gitrepo.ErrNoGit) {
			t.Errorf("%q: got %v", damaged, err)
		}
	}
}
