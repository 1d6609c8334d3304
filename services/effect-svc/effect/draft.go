package effect

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/patch"
)

const newFileMode = 0o644

// edits is a change as a caller or a model writes it. The patch applies after the rest.
type edits struct {
	files  map[string][]byte
	remove []string
	patch  []byte
}

// draft works edits out against a state, in memory.
type draft struct {
	start    start
	files    map[string]*patch.File // nil for a removal
	contents map[protocol.Hash][]byte
}

// workOut returns the change that edits make on top of a start, and how a patch among them was repaired.
func workOut(ctx context.Context, s start, e edits) (made evidence, repairs []string, err error) {
	d := &draft{start: s, files: map[string]*patch.File{}, contents: map[protocol.Hash][]byte{}}
	for _, name := range e.remove {
		d.files[path.Clean(name)] = nil
	}
	for _, name := range slices.Sorted(maps.Keys(e.files)) {
		if err := d.write(path.Clean(name), e.files[name]); err != nil {
			return made, nil, err
		}
	}
	if len(e.patch) > 0 {
		if repairs, err = d.apply(e.patch); err != nil {
			return made, nil, err
		}
	}
	c, contents, err := d.change()
	if errors.Is(err, change.ErrInvalid) {
		return made, nil, protocol.Problemf(protocol.ReasonBadPatch, "%v", err)
	} else if err != nil {
		return made, nil, err
	}
	made, err = s.admit(ctx, c, contents)
	// The change was made from this very state, so it can only fail to fit where a file and a folder collide.
	if clash, ok := errors.AsType[*change.MovedError](err); ok {
		err = protocol.Problemf(protocol.ReasonBadPatch, "%s would be both a file and a folder; "+
			"to replace one by the other, a patch must also remove all that is there", change.Quote(clash.Paths)).On(clash.Paths)
	}
	return made, repairs, err
}

// write gives a file its whole content. One that exists keeps its mode.
func (d *draft) write(name string, content []byte) error {
	if err := change.CheckPath(name); err != nil {
		return protocol.Problemf(protocol.ReasonBadPatch, "%v", err)
	}
	for at := name; at != "."; at = path.Dir(at) {
		_, removed := d.files[at]
		if entry := d.start.state.Top.Lookup(at); entry != nil && entry.Type == change.TypeLink && !removed {
			return protocol.Problemf(protocol.ReasonOutOfScope,
				"%q is a symbolic link, and Tenon never writes through one; name the file that it leads to", at).On([]string{name})
		}
	}
	file := &patch.File{Mode: newFileMode, Data: content}
	if old := d.start.state.Top.Lookup(name); old != nil && old.Type == change.TypeFile {
		file.Mode = old.Mode
	}
	d.files[name] = file
	return nil
}

func (d *draft) apply(text []byte) (repairs []string, err error) {
	patched, repairs, err := patch.Apply(text, d.read)
	if escape, ok := errors.AsType[*patch.EscapeError](err); ok {
		return nil, protocol.Problemf(protocol.ReasonOutOfScope, "%v", escape).On([]string{escape.Path})
	}
	if bad, ok := errors.AsType[*patch.Error](err); ok {
		p := protocol.Problemf(protocol.ReasonBadPatch, "%v", bad)
		if bad.Path != "" {
			p = p.On([]string{bad.Path})
		}
		return nil, p
	}
	for _, edit := range patched {
		d.files[edit.Path] = edit.File
	}
	return repairs, err
}

func (d *draft) read(name string) (*patch.File, error) {
	if file, drafted := d.files[name]; drafted {
		return file, nil
	}
	entry := d.start.state.Top.Lookup(name)
	if entry == nil {
		return nil, fs.ErrNotExist
	}
	content, err := d.start.state.Read(name)
	if err != nil {
		return nil, err
	}
	d.contents[entry.Hash] = content
	if entry.Type == change.TypeLink {
		return &patch.File{Mode: fs.ModeSymlink | entry.Mode, Data: content}, nil
	}
	return &patch.File{Mode: entry.Mode, Data: content}, nil
}

// change returns the start's change with the drafted files in place of its own.
func (d *draft) change() (change.Change, change.Fetch, error) {
	steps := slices.DeleteFunc(slices.Clone(d.start.over.Change), func(f change.File) bool {
		_, drafted := d.files[f.Path]
		return drafted
	})
	for name, file := range d.files {
		step := change.File{Path: name, Before: d.start.base.Top.Lookup(name)}
		if file.IsLink() {
			step.After = change.LinkEntry(string(file.Data))
		} else if file != nil {
			step.After = change.FileEntry(file.Data, file.Mode.Perm())
		}
		if file != nil {
			d.contents[step.After.Hash] = file.Data
		}
		steps = append(steps, step)
	}
	c, err := change.New(steps...)
	undrafted := d.start.withOld(c, d.start.over.Contents)
	return c, func(hash protocol.Hash) ([]byte, error) {
		if content, held := d.contents[hash]; held {
			return content, nil
		}
		return undrafted(hash)
	}, err
}
