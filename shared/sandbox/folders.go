package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const gitconfig = "[user]\n\tname = Tenon\n\temail = tenon@localhost\n[safe]\n\tdirectory = *\n"

// folders are what one run makes on the host.
type folders struct {
	scratch string
	host    places
	work    *os.Root
	deps    []Bind   // those that may be shown
	made    []string // in the work folder, for deps
}

// NewRunID returns a value for [Spec.RunID]. It is short, because a socket's path in $TMPDIR must be.
func NewRunID() string { return rand.Text()[:10] }

func runFolder(spec Spec) string {
	return filepath.Join(cmp.Or(spec.Scratch, os.TempDir()), "run-"+cmp.Or(spec.RunID, NewRunID()))
}

func (f *folders) make(spec Spec, level protocol.Containment, toolFiles map[string][]byte) error {
	scratch := runFolder(spec)
	err := os.MkdirAll(filepath.Dir(scratch), 0o700)
	if err == nil {
		err = os.Mkdir(scratch, 0o700)
	}
	if err != nil {
		return err
	}
	f.scratch = scratch
	f.host = places{spec.Dir, f.scratch + "/home", f.scratch + "/tmp", spec.Cache}
	if spec.Cache == "" {
		f.host.Cache = f.scratch + "/cache"
	}
	for _, dir := range []*string{&f.host.Home, &f.host.Temp, &f.host.Cache, &f.host.Work} {
		if dir != &f.host.Work {
			if err := os.MkdirAll(*dir, 0o700); err != nil {
				return err
			}
			_ = os.Chmod(*dir, 0o700) // an earlier command may have locked the cache
		}
		if *dir, err = filepath.Abs(*dir); err != nil {
			return err
		}
		if *dir, err = filepath.EvalSymlinks(*dir); err != nil {
			return err
		}
	}
	if err := seed(f.host.Home, toolFiles, spec.HomeFiles); err != nil {
		return err
	}
	if f.work, err = os.OpenRoot(f.host.Work); err != nil {
		return err
	}
	f.deps = slices.DeleteFunc(slices.Clone(spec.Deps), func(d Bind) bool { return f.throughLink(d.Target) || leadsToHidden(d.Source, spec.Hide) })
	for _, d := range f.deps {
		if err := f.place(d, level == protocol.ContainmentFull); err != nil {
			return fmt.Errorf("deps path %q: %w", d.Target, err)
		}
	}
	return nil
}

func seed(home string, toolFiles, files map[string][]byte) error {
	all := map[string][]byte{".gitconfig": []byte(gitconfig)}
	maps.Copy(all, toolFiles)
	maps.Copy(all, files)
	for name, data := range all {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("home file %q is not inside the home", name)
		}
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// throughLink reports whether a path in the work folder is, or passes, a link.
// An earlier change could have put it there to turn a deps grant on any host path.
func (f *folders) throughLink(rel string) bool {
	for rel = filepath.Clean(rel); rel != "."; rel = filepath.Dir(rel) {
		if isLink(filepath.Join(f.host.Work, rel)) {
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

// place makes a mount point for d in the work folder or, with no mounts, a link.
func (f *folders) place(d Bind, mount bool) error {
	source, err := os.Stat(d.Source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	target, path := filepath.Clean(d.Target), ""
	for part := range strings.SplitSeq(target, "/") {
		path = filepath.Join(path, part)
		info, err := f.work.Lstat(path)
		switch {
		case err == nil && path != target && !info.IsDir():
			if slices.Contains(f.made, path) {
				return nil // the link to a folder above already shows it
			}
			return fmt.Errorf("%q is not a folder", path)
		case err == nil:
			continue
		case path != target, mount && source.IsDir():
			err = f.work.Mkdir(path, 0o755)
		case mount:
			err = f.work.WriteFile(path, nil, 0o644)
		default:
			err = f.work.Symlink(d.Source, path)
		}
		if err != nil {
			return err
		}
		f.made = append(f.made, path)
	}
	return nil
}

func (f *folders) remove() {
	if f.work != nil {
		for _, path := range slices.Backward(f.made) {
			_ = f.work.Remove(path) // a parent stays if the command put files in it
		}
		_ = f.work.Close()
	}
	if f.scratch != "" {
		_ = RemoveAll(f.scratch)
	}
}

// RemoveAll removes a folder that commands wrote, read-only parts included.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	unlock(dir)
	return os.RemoveAll(dir)
}

// unlock gives the owner back the use of every folder in a tree, and returns
// the tree's size. No command may be running in it.
func unlock(dir string) (size int64) {
	const block = 4096 // the least that an entry costs
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // the caller's next step reports what stays in the way
		}
		if info, err := d.Info(); err == nil {
			size += max(info.Size(), block)
			if d.IsDir() && info.Mode()&0o700 != 0o700 {
				_ = os.Chmod(path, 0o700)
			}
		}
		return nil
	})
	return size
}
