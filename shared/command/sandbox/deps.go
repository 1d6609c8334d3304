package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/tenon-runtime/tenon/shared/command/sandbox/mirror"
	"github.com/tenon-runtime/tenon/shared/command/sandbox/toolchain"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// A command can write its deps and its cache, and changes neither for anyone else. An overlay does that at no cost.
// Where there can be none, the command gets a private copy, which is renewed before each run.

// layer is an overlay at the host path At. It shows Lower, and takes what is written into Upper.
type layer struct{ Lower, Upper, Work, At string }

// placement is what one run has put in its work folder and its cache.
type placement struct {
	shown  []Bind // the deps that may be shown
	layers []layer

	work, scratch string
	store         string // where copies wait between runs
	editor        mirror.Editor
	made          []string // mount points, and folders above deps
	copies        []Bind   // from the store to the work folder
	copiedBytes   int64
}

// lentPlace is where a lent folder is at level full, since its own place may be under the stage.
func lentPlace(i int) string { return insideRoot + "/lent/" + strconv.Itoa(i) }

func (p *placement) place(ctx context.Context, spec Spec, f *folders, level protocol.Containment, overlays bool) error {
	p.work, p.scratch = f.host.Work, f.scratch
	p.store = filepath.Join(cmp.Or(spec.Copies, f.scratch), "deps")
	if f.moved.to != "" {
		p.editor = f.moved
	}
	unsafe := func(d Bind) bool { return p.throughLink(d.Target) || leadsToHidden(d.Source, spec.Hide) }
	p.shown = slices.DeleteFunc(slices.Clone(spec.Deps), unsafe)
	if spec.Live {
		return nil
	}
	for _, d := range slices.Concat(p.shown, slices.DeleteFunc(slices.Clone(spec.Products), unsafe)) {
		if err := p.placeDep(ctx, d, overlays && !slices.Contains(spec.Products, d)); err != nil {
			return fmt.Errorf("deps path %q: %w", d.Target, err)
		}
	}
	if err := p.placeCache(ctx, spec.Warm, f.host.Cache, overlays); err != nil {
		return fmt.Errorf("the cache: %w", err)
	}
	if err := p.linkTempCaches(f.host, level); err != nil {
		return fmt.Errorf("the cache: %w", err)
	}
	if p.copiedBytes > 0 {
		p.dropUnusedCopies()
		if spec.Copied != nil {
			spec.Copied(p.copiedBytes)
		}
	}
	if level != protocol.ContainmentFull {
		return nil
	}
	for i, lent := range spec.Lent {
		link := filepath.Join(p.work, lent.Target)
		if err := errors.Join(os.Remove(link), os.Symlink(lentPlace(i), link)); err != nil {
			return err
		}
	}
	return nil
}

// throughLink reports whether a path in the work folder is, or passes, a link.
// An earlier change could have put it there to turn a deps grant on any host path.
func (p *placement) throughLink(rel string) bool {
	for rel = filepath.Clean(rel); rel != "."; rel = filepath.Dir(rel) {
		if isLink(filepath.Join(p.work, rel)) {
			return true
		}
	}
	return false
}

// leadsToHidden reports whether links take source into a hidden path that it does not name.
func leadsToHidden(source string, hide []string) bool {
	actual, err := filepath.EvalSymlinks(source)
	return err == nil && actual != filepath.Clean(source) && slices.ContainsFunc(hide, func(h string) bool {
		target, err := filepath.EvalSymlinks(h)
		return err == nil && within(actual, target) && !within(source, h)
	})
}

func (p *placement) placeDep(ctx context.Context, d Bind, overlay bool) error {
	source, err := os.Lstat(d.Source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	target := filepath.Join(p.work, d.Target)
	if p.throughLink(d.Target) || exists(target) {
		return nil // a dep around it already shows it, or the stage has its own
	}
	if err := p.makeFolders(filepath.Dir(d.Target)); err != nil {
		return err
	}
	if overlay && source.IsDir() && isOurs(source) {
		return errors.Join(p.makeFolders(d.Target), p.addLayer(d.Source, target))
	}
	kept := filepath.Join(p.store, protocol.HashOf([]byte(d.Target)).Short())
	if err := errors.Join(os.MkdirAll(p.store, 0o700), p.renew(ctx, d.Source, kept, p.editor)); err != nil || !exists(kept) {
		return err
	}
	p.copies = append(p.copies, Bind{kept, d.Target})
	return os.Rename(kept, target)
}

// isOurs reports whether a command could write a file through an overlay. Other owners are unknown in its namespace.
func isOurs(file fs.FileInfo) bool {
	st := file.Sys().(*syscall.Stat_t)
	return int(st.Uid) == os.Geteuid() && int(st.Gid) == os.Getegid()
}

func (p *placement) placeCache(ctx context.Context, warm, cache string, overlay bool) error {
	switch {
	case warm == "" || !exists(warm):
		return nil
	case overlay:
		return p.addLayer(warm, cache)
	}
	return p.renew(ctx, warm, cache, nil)
}

// linkTempCaches leads into the cache those tools that have no variable for its place.
func (p *placement) linkTempCaches(host places, level protocol.Containment) (err error) {
	var sources []string
	for _, d := range p.shown {
		sources = append(sources, d.Source)
	}
	uid, _ := identity(level)
	cache := host.Cache
	if level == protocol.ContainmentFull {
		cache = insideCache
	}
	for _, name := range toolchain.TempCaches(sources, uid) {
		err = errors.Join(err, os.Symlink(cache, filepath.Join(host.Temp, name)))
	}
	return err
}

func (p *placement) renew(ctx context.Context, source, target string, editor mirror.Editor) error {
	size, err := mirror.Renew(ctx, source, target, editor)
	p.copiedBytes += size
	return err
}

func (p *placement) addLayer(lower, at string) error {
	dir := filepath.Join(p.scratch, "layers", strconv.Itoa(len(p.layers)))
	l := layer{Lower: lower, Upper: dir + "/upper", Work: dir + "/work", At: at}
	p.layers = append(p.layers, l)
	info, err := os.Stat(lower)
	if err != nil {
		return err
	}
	// The top folder of an overlay has the upper one's mode and time.
	return errors.Join(os.MkdirAll(l.Upper, 0o700), os.Mkdir(l.Work, 0o700),
		os.Chmod(l.Upper, info.Mode().Perm()), tree.SetTime(l.Upper, info.ModTime()))
}

func (p *placement) makeFolders(rel string) error {
	path := ""
	for part := range strings.SplitSeq(filepath.Clean(rel), "/") {
		path = filepath.Join(path, part)
		switch info, err := os.Lstat(filepath.Join(p.work, path)); {
		case err == nil && info.IsDir():
			continue
		case err == nil:
			return fmt.Errorf("%q is not a folder", path)
		}
		if err := os.Mkdir(filepath.Join(p.work, path), 0o755); err != nil {
			return err
		}
		p.made = append(p.made, path)
	}
	return nil
}

// dropUnusedCopies removes the copies of deps that this run does not have. Its own are in the work folder by now.
func (p *placement) dropUnusedCopies() {
	entries, _ := os.ReadDir(p.store)
	for _, e := range entries {
		path := filepath.Join(p.store, e.Name())
		if !slices.ContainsFunc(p.copies, func(c Bind) bool { return path == c.Source+mirror.ListSuffix }) {
			_ = RemoveAll(path)
		}
	}
}

// remove takes out of the work folder what place put there. The command may have put links in the way.
func (p *placement) remove() {
	for _, c := range p.copies {
		if target := filepath.Join(p.work, c.Target); !p.throughLink(filepath.Dir(c.Target)) && os.Rename(target, c.Source) != nil {
			_ = RemoveAll(target)
		}
	}
	for _, path := range slices.Backward(p.made) {
		if !p.throughLink(path) {
			_ = syscall.Rmdir(filepath.Join(p.work, path)) // a folder stays if the command put files in it
		}
	}
}
