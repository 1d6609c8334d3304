package gitcommit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/change"
	"github.com/tenon-runtime/tenon/shared/gitrepo"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

var errEntangled = errors.New("the change rests on uncommitted work")

// resolve returns, for each step, what the commit holds at its path.
func (b *builder) resolve(ctx context.Context, c change.Change) ([]blob, error) {
	converted, err := b.conversions(ctx, c)
	if err != nil {
		return nil, err
	}
	old, err := b.hashAll(ctx, c.Reverse())
	if err != nil {
		return nil, err
	}
	fresh, err := b.hashAll(ctx, c, "-w")
	if err != nil {
		return nil, err
	}
	results := make([]blob, len(c))
	var entangled []string
	for i, f := range c {
		if f.After == nil {
			continue
		}
		path := b.prefix + f.Path
		head := b.head[path]
		results[i] = blob{mode: modeOf(f, head), id: fresh[f.After.Hash]}
		// A file whose old bytes are HEAD's own is stored as it is, as git does for one committed with CRLF.
		if f.Before != nil && old[f.Before.Hash] == head.id || f.Before == nil && head.id == "" && !converted[path] {
			continue
		}
		if results[i].id, err = b.merge(ctx, f, head); errors.Is(err, errEntangled) {
			entangled = append(entangled, f.Path)
		} else if err != nil {
			return nil, err
		}
	}
	if len(entangled) > 0 {
		return nil, &RefusedError{entangled, "the change cannot be separated from uncommitted work in the same file; commit that work first, or commit both by hand"}
	}
	return results, nil
}

// modeOf keeps HEAD's mode unless the change itself alters it.
func modeOf(f change.File, head blob) string {
	mode := func(e *change.Entry) string {
		switch {
		case e.Type == change.TypeLink:
			return modeLink
		case e.Mode&0o100 != 0:
			return modeExecutable
		}
		return modeFile
	}
	if f.Before != nil && mode(f.Before) == mode(f.After) && f.After.Type == change.TypeFile && (head.mode == modeFile || head.mode == modeExecutable) {
		return head.mode
	}
	return mode(f.After)
}

// conversions finds the paths whose line ends or encoding git may convert, and refuses those that need a filter.
func (b *builder) conversions(ctx context.Context, c change.Change) (map[string]bool, error) {
	var paths []byte
	for _, f := range c {
		if f.After != nil && f.After.Type == change.TypeFile {
			paths = append(append(paths, b.prefix+f.Path...), 0)
		}
	}
	out, err := b.repo.Run(ctx, paths, "check-attr", "-z", "--stdin", "filter", "text", "crlf", "eol", "ident", "working-tree-encoding")
	if err != nil {
		return nil, err
	}
	converted := map[string]bool{}
	var filtered []string
	for answer := range slices.Chunk(gitrepo.Fields(out), 3) {
		path, name, value := answer[0], answer[1], answer[2]
		set := value != "unspecified" && value != "unset"
		if set && name == "filter" {
			filtered = append(filtered, path[len(b.prefix):])
		}
		converted[path] = converted[path] || set || b.config.On("core.autocrlf")
	}
	if len(filtered) > 0 {
		return nil, &RefusedError{filtered, "it needs a git filter, such as LFS, and Tenon runs none; commit it by hand"}
	}
	return converted, nil
}

// hashAll returns git's id for each content that c leaves, unconverted.
func (b *builder) hashAll(ctx context.Context, c change.Change, flags ...string) (map[protocol.Hash]string, error) {
	ids := map[protocol.Hash]string{}
	var order []protocol.Hash
	var files []byte
	for _, f := range c {
		if f.After == nil {
			continue
		}
		content, err := f.After.Content(b.fetch)
		if err != nil {
			return nil, err
		}
		file, err := b.file(content)
		if err != nil {
			return nil, err
		}
		order, files = append(order, f.After.Hash), append(files, file+"\n"...)
	}
	out, err := b.repo.Run(ctx, files, append([]string{"hash-object", "--no-filters", "--stdin-paths"}, flags...)...)
	for i, id := range strings.Fields(string(out)) {
		ids[order[i]] = id
	}
	return ids, err
}

// store writes an entry's content as git add would, and returns its id: "" for no entry.
func (b *builder) store(ctx context.Context, path string, e *change.Entry) (string, error) {
	if e == nil {
		return "", nil
	}
	content, err := e.Content(b.fetch)
	if err != nil {
		return "", err
	}
	how := "--path=" + b.prefix + path
	if e.Type == change.TypeLink {
		how = "--no-filters"
	}
	return b.repo.Line(ctx, content, "hash-object", "-w", "--stdin", how)
}

// merge returns the id of HEAD's content with the step's own edit, and none of what was uncommitted before it.
func (b *builder) merge(ctx context.Context, f change.File, head blob) (string, error) {
	before, err := b.store(ctx, f.Path, f.Before)
	if err != nil {
		return "", err
	}
	after, err := b.store(ctx, f.Path, f.After)
	switch {
	case err != nil, head.id == before, head.id == after:
		return after, err
	case head.id == "", before == "", head.mode == modeLink, f.Before.Type == change.TypeLink, f.After.Type == change.TypeLink:
		return "", errEntangled
	case before == after:
		return head.id, nil
	}
	args := []string{"merge-file", "--stdout", "--quiet"}
	for _, id := range []string{head.id, before, after} {
		content, err := b.repo.Run(ctx, nil, "cat-file", "blob", id)
		if err != nil {
			return "", err
		}
		file, err := b.file(content)
		if err != nil {
			return "", err
		}
		args = append(args, file)
	}
	merged, err := b.repo.Run(ctx, nil, args...)
	if gitrepo.ExitCode(err) > 0 { // conflicts, or a binary file
		return "", errEntangled
	} else if err != nil {
		return "", err
	}
	return b.repo.Line(ctx, merged, "hash-object", "-w", "--stdin", "--no-filters")
}
