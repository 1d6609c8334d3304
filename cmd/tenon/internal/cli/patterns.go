package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/starter"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/pattern"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// maxWalked bounds the entries that are listed in a folder outside git.
const maxWalked = 50_000

// validate says what is wrong with the order. The worker refuses a near miss too, but only here is it known where the
// pattern was typed, and only here does the refusal leave no task and use up no key.
func (o *order) validate() error {
	err := o.spec.Validate()
	if o.spec.Workspace != "" {
		return o.blame(err)
	}
	bad, malformed := errors.AsType[*protocol.Invalid](err)
	switch miss := o.nearMiss(); {
	case miss != nil && err == nil:
		err = invalid(miss.Entry(), "%s", miss.Message())
	case miss != nil && malformed && bad.Field == miss.Entry():
		err = invalid(bad.Field, "%s; %s", bad.Message, miss.Advice())
	}
	return o.blame(err)
}

func (o *order) nearMiss() *pattern.Miss {
	root := o.folder.path
	return pattern.NearMiss(o.spec.Grant, pattern.Workspace{
		Root:  root,
		Files: func(yield func(string) bool) { slices.Values(o.folder.files())(yield) },
		Holds: func(name string) bool {
			path := filepath.Join(root, name)
			_, err := os.Lstat(path)
			return err == nil && withoutLinks(path) == path
		},
		Link: func(name string) string {
			text, _ := os.Readlink(filepath.Join(root, name)) // what is no link has no text
			return text
		},
		TypedIn: o.typedIn,
	})
}

// typedIn returns the folders from which an entry of a list may have been meant to count.
func (o *order) typedIn(entry string) []string {
	here := filepath.Dir(withoutLinks(absolute(starter.FileName)))
	if o.lines[entry] == 0 {
		return []string{here}
	}
	file := withoutLinks(absolute(o.file))
	if file == filepath.Join(o.folder.path, starter.FileName) {
		return nil // it means the same wherever the caller stands
	}
	return []string{filepath.Dir(file), here}
}

// files lists what is in the folder and is not ignored. If that cannot be had whole, it lists nothing, and leaves the
// matter to the worker: with a part missing, a good pattern could pass for a near miss.
func (f folder) files() []string {
	repo, prefix, inGit := gitrepo.Find(f.path)
	if !inGit {
		return walk(f.path)
	}
	out, err := repo.Run(context.Background(), nil, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil
	}
	var files []string
	for _, name := range gitrepo.Fields(out) {
		if name, inside := strings.CutPrefix(name, prefix); inside {
			files = append(files, strings.TrimSuffix(name, "/"))
		}
	}
	return files
}

func walk(dir string) (files []string) {
	walked := 0
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch walked++; {
		case err != nil:
			return err
		case walked > maxWalked:
			return errors.New("too many files")
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir():
			files = append(files, name)
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return files
}
