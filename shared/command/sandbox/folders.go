package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/shared/command/sandbox/mirror"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const gitconfig = "[user]\n\tname = Tenon\n\temail = tenon@localhost\n[safe]\n\tdirectory = *\n"

// folders are what one run makes on the host.
type folders struct {
	scratch  string
	host     places
	moved    relocation
	deps     placement
	packages placement
}

// NewRunID returns a value for [Spec.RunID]. It is short, because a socket's path in $TMPDIR must be.
func NewRunID() string { return rand.Text()[:10] }

// RunFolder returns the folder in Scratch that the run makes and removes.
func (spec Spec) RunFolder() string {
	return filepath.Join(cmp.Or(spec.Scratch, os.TempDir()), "run-"+cmp.Or(spec.RunID, NewRunID()))
}

func (f *folders) make(spec Spec, level protocol.Containment, toolFiles map[string][]byte) error {
	scratch := spec.RunFolder()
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
	f.moved = relocationOf(spec, level, f.host.Work)
	toolFiles = maps.Clone(toolFiles)
	for name, text := range toolFiles {
		toolFiles[name] = []byte(f.moved.text(string(text)))
	}
	return seed(f.host.Home, toolFiles, spec.HomeFiles)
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

func (f *folders) remove() {
	f.deps.remove()
	f.packages.remove()
	if f.scratch != "" {
		_ = RemoveAll(f.scratch)
	}
}

// RemoveAll removes a folder that commands wrote, read-only parts included.
func RemoveAll(dir string) error { return mirror.RemoveAll(dir) }
