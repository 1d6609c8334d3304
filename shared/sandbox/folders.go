package sandbox

import (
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
	made    []string // in the work folder, for deps
}

func (f *folders) make(spec Spec, level protocol.Containment, toolFiles map[string][]byte) error {
	var err error
	if spec.Scratch != "" {
		if err := os.MkdirAll(spec.Scratch, 0o700); err != nil {
			return err
		}
	}
	if f.scratch, err = os.MkdirTemp(spec.Scratch, "run-"); err != nil {
		return err
	}
	f.host = places{spec.Dir, f.scratch + "/home", f.scratch + "/tmp", spec.Cache}
	if spec.Cache == "" {
		f.host.Cache = f.scratch + "/cache"
	}
	for _, dir := range []*string{&f.host.Home, &f.host.Temp, &f.host.Cache, &f.host.Work} {
		if dir != &f.host.Work {
			if err := os.MkdirAll(*dir, 0o700); err != nil {
				return err
			}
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
	for _, d := range spec.Deps {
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
			if there, err := os.Stat(filepath.Join(f.host.Work, target)); err == nil && os.SameFile(there, source) {
				return nil // an earlier link already shows it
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
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	_ = fs.WalkDir(root.FS(), filepath.Base(dir), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = root.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
