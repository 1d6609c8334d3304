package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/gitrepo"
	"github.com/tenon-runtime/tenon/shared/tree"
)

// maxObjectFolders bounds a chain of borrowed object folders.
const maxObjectFolders = 32

// carried are the only settings that reach a stage. None can hold a secret or name a program.
var carried = []string{"core.autocrlf", "core.eol", "core.filemode", "core.ignorecase", "core.symlinks"}

// makeGit writes a fresh .git that borrows the workspace's objects.
// Git is run only in the workspace's repository and the seed, never in the stage.
func (s *Stage) makeGit(ctx context.Context) error {
	git, ok := s.base.Git()
	if !ok {
		return nil
	}
	source := git.Repo
	if git.Prefix != "" {
		var err error
		if source, err = seed(ctx, git, filepath.Join(s.slot.dir, seedName)); err != nil {
			return err
		}
	}
	files, err := history(ctx, source)
	if err != nil {
		return err
	}
	for i, objects := range objectFolders(nil, filepath.Join(source.CommonDir, "objects")) {
		if err := s.lend(objects, fmt.Sprintf(".git/lent/%d", i)); err != nil {
			return err
		}
		files["objects/info/alternates"] = fmt.Appendf(files["objects/info/alternates"], "../lent/%d\n", i)
	}
	files["config"] = config(git.Config)
	files["info/exclude"] = excludes(git, s.Deps)
	return gitrepo.Init(filepath.Join(s.Dir, ".git"), files)
}

// history returns the files of a .git that has the repository's branches, tags, HEAD and index.
func history(ctx context.Context, repo gitrepo.Repo) (map[string][]byte, error) {
	refs, err := repo.Run(ctx, nil, "show-ref", "--head")
	if err != nil && gitrepo.ExitCode(err) != 1 { // 1 means that there is no commit yet
		return nil, err
	}
	files := map[string][]byte{"HEAD": []byte("ref: refs/heads/main\n")}
	for line := range strings.Lines(string(refs)) {
		id, name, _ := strings.Cut(line, " ")
		if name == "HEAD\n" {
			files["HEAD"] = []byte(id + "\n")
		} else if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") || strings.HasPrefix(name, "refs/remotes/") {
			files["packed-refs"] = append(files["packed-refs"], line...)
		}
	}
	head, err := gitrepo.ReadSetting(filepath.Join(repo.GitDir, "HEAD"))
	if err != nil {
		return nil, err
	}
	// A reftable keeps its HEAD elsewhere, and its stage is left detached.
	if bytes.HasPrefix(head, []byte("ref: refs/heads/")) && !bytes.Contains(head, []byte("/.invalid")) {
		files["HEAD"] = head
	}
	entries, err := os.ReadDir(repo.GitDir)
	if err != nil {
		return nil, err
	}
	copies := []string{filepath.Join(repo.CommonDir, "shallow")}
	for _, entry := range entries {
		if entry.Name() == "index" || strings.HasPrefix(entry.Name(), "sharedindex.") {
			copies = append(copies, filepath.Join(repo.GitDir, entry.Name()))
		}
	}
	for _, file := range copies {
		if data, err := os.ReadFile(file); err == nil {
			files[filepath.Base(file)] = data
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

// objectFolders adds dir, and the folders that it borrows from in turn, to found.
func objectFolders(found []string, dir string) []string {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || slices.Contains(found, dir) || len(found) == maxObjectFolders {
		return found
	}
	found = append(found, dir)
	alternates, _ := gitrepo.ReadSetting(filepath.Join(dir, "info", "alternates"))
	for line := range strings.Lines(string(alternates)) {
		other := strings.TrimSuffix(line, "\n")
		if !filepath.IsAbs(other) {
			other = filepath.Join(dir, other)
		}
		// The command will be allowed to read it, so it must at least be a folder of objects.
		if real, err := filepath.EvalSymlinks(other); err == nil && filepath.Base(real) == "objects" {
			found = objectFolders(found, real)
		}
	}
	return found
}

func config(from gitrepo.Config) []byte {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text []byte
	set := func(key, value string) {
		section, name, _ := strings.Cut(key, ".")
		text = fmt.Appendf(text, "[%s]\n\t%s = \"%s\"\n", section, name, quote(value))
	}
	if format := from.Values["extensions.objectformat"]; format != "" {
		set("core.repositoryformatversion", "1")
		set("extensions.objectformat", format)
	}
	for _, key := range carried {
		if value, ok := from.Values[key]; ok {
			set(key, value)
		}
	}
	name, email := from.Identity()
	set("user.name", name)
	set("user.email", email)
	set("gc.auto", "0")
	return text
}

// excludes also hides each dep, since a pattern such as node_modules/ does not match a link.
func excludes(git tree.Git, deps []Dep) []byte {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?").Replace
	patterns := slices.Clone(git.Excludes)
	for _, dep := range deps {
		patterns = fmt.Appendf(patterns, "/%s\n", escape(dep.Path))
	}
	return patterns
}
