package gitcommit

import (
	"context"
	"errors"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

var errEntangled = errors.New("the change rests on uncommitted work")

// resolve returns, for each step, what the commit holds at its path.
func (b *builder) resolve(ctx context.Context, c change.Change) ([]blob, error) {
	after, err := b.add(ctx, c, c)
	if err != nil {
		return nil, err
	}
	before, err := b.add(ctx, c, c.Reverse())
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
		if after[path] == (blob{}) {
			return nil, &RefusedError{[]string{f.Path}, forbidden}
		}
		results[i].mode = modeOf(b.head[path], before[path], after[path])
		results[i].id, err = b.merge(ctx, f, b.head[path], before[path], after[path])
		if errors.Is(err, errEntangled) {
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
func modeOf(head, before, after blob) string {
	if before.mode == after.mode && after.isFile() && head.isFile() {
		return head.mode
	}
	return after.mode
}

// merge returns the id of HEAD's content with the step's own edit, and none of what was uncommitted before it.
func (b *builder) merge(ctx context.Context, f change.File, head, before, after blob) (string, error) {
	switch {
	case head.id == before.id, head.id == after.id:
		return after.id, nil
	case !head.isFile(), !before.isFile(), !after.isFile():
		return "", errEntangled
	}
	// HEAD can hold line ends that git would convert today. A file with HEAD's very bytes has no uncommitted work.
	committed, err := b.proxy.Run(ctx, nil, "cat-file", "blob", head.id)
	switch {
	case err != nil:
		return "", err
	case change.FileEntry(committed, f.Before.Mode).Equal(f.Before):
		return after.id, nil
	case before.id == after.id:
		return head.id, nil
	}
	args := []string{"merge-file", "--stdout", "--quiet"}
	for _, id := range []string{head.id, before.id, after.id} {
		content, err := b.proxy.Run(ctx, nil, "cat-file", "blob", id)
		if err != nil {
			return "", err
		}
		file, err := b.file(content)
		if err != nil {
			return "", err
		}
		args = append(args, file)
	}
	merged, err := b.proxy.Run(ctx, nil, args...)
	if gitrepo.ExitCode(err) > 0 { // conflicts, or a binary file
		return "", errEntangled
	} else if err != nil {
		return "", err
	}
	return b.proxy.Line(ctx, merged, "hash-object", "-w", "--stdin", "--no-filters")
}
