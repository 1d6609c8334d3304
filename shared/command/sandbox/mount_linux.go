//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

var deviceLinks = []link{
	{"/dev/fd", "/proc/self/fd"}, {"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"}, {"/dev/ptmx", "pts/ptmx"},
}

// buildRoot replaces the root with an empty one that holds only the view. It
// leaves the host's root first, so no link can lead a later step back there.
func buildRoot(p *plan) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	for _, l := range p.Layers {
		if err := mountLayer(l); err != nil {
			return fmt.Errorf("%w on %s: %w", errNoLayer, l.At, err)
		}
	}
	var rules []rule
	for _, dev := range devices {
		if _, err := os.Stat(dev); err == nil {
			rules = append(rules, rule{dev, dev, readable})
		}
	}
	rules = append(rules, p.View.Rules...)
	trees := make([]int, len(rules))
	for i, r := range rules {
		var err error
		if trees[i], err = cloneTree(r); err != nil {
			return fmt.Errorf("taking %s: %w", r.Source, err)
		}
	}
	if err := enterEmptyRoot(p.Scratch); err != nil {
		return fmt.Errorf("making a root folder: %w", err)
	}
	readOnly := []string{"/"}
	for i, r := range rules {
		covered, err := attach(r, trees[i])
		if err != nil {
			return fmt.Errorf("mounting %s: %w", r.Target, err)
		}
		if covered {
			readOnly = append(readOnly, r.Target)
		}
	}
	for _, l := range append(p.View.Links, deviceLinks...) {
		// A link inside a mounted folder is there already.
		if os.MkdirAll(filepath.Dir(l.Path), 0o755) == nil {
			_ = os.Symlink(l.Text, l.Path)
		}
	}
	for _, path := range readOnly {
		if err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("making %s read-only: %w", path, err)
		}
	}
	return nil
}

// mountLayer mounts an overlay at a host path, where each clone of the folder around it finds it.
func mountLayer(l layer) error {
	options := "userxattr,volatile" // what is written is thrown away, so nothing is synced
	for name, dir := range map[string]string{"lowerdir": l.Lower, "upperdir": l.Upper, "workdir": l.Work} {
		// By descriptor, since a comma or a colon in a path would be read as the next option.
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		options += "," + name + "=" + ownDescriptor(fd)
	}
	return unix.Mount("overlay", l.At, "overlay", 0, options)
}

// cloneTree returns a detached copy of the mounts at a rule's source, or -1.
func cloneTree(r rule) (int, error) {
	if r.Access == hidden {
		return -1, nil
	}
	fd, err := unix.OpenTree(unix.AT_FDCWD, r.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if r.Access == readable && (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES)) {
		return -1, nil
	} else if err != nil {
		return -1, err
	}
	attr := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID}
	if r.Access != writable {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if !within(r.Source, "/dev") {
		attr.Attr_set |= unix.MOUNT_ATTR_NODEV
	}
	return fd, unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attr)
}

// blank is the unreadable file that covers hidden files.
const blank = insideRoot + "/.hidden"

func enterEmptyRoot(at string) error {
	for _, m := range []struct {
		dir, kind string
		flags     uintptr
		options   string
	}{
		{"", "tmpfs", unix.MS_NODEV, "mode=755"},
		{"/proc", "proc", unix.MS_NODEV | unix.MS_NOEXEC | unix.MS_RDONLY, ""},
		{"/dev/shm", "tmpfs", unix.MS_NODEV, "mode=1777,size=1g"},
		{"/dev/pts", "devpts", unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"},
	} {
		if err := os.MkdirAll(at+m.dir, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(m.kind, at+m.dir, m.kind, m.flags|unix.MS_NOSUID, m.options); err != nil {
			return fmt.Errorf("mounting %s: %w", m.kind, err)
		}
	}
	if err := errors.Join(os.Mkdir(at+insideRoot, 0o755), os.WriteFile(at+blank, nil, 0), os.Chdir(at)); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

// attach mounts one rule, and reports whether it covered a hidden path. The
// cover stays writable until the rules beneath it have their mount points.
func attach(r rule, tree int) (bool, error) {
	info, err := os.Lstat(r.Target)
	if r.Access == hidden {
		switch {
		case errors.Is(err, os.ErrNotExist), errors.Is(err, os.ErrPermission):
			return false, nil
		case err != nil:
			return false, err
		case info.IsDir():
			return true, unix.Mount("tmpfs", r.Target, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
		}
		return true, unix.Mount(blank, r.Target, "", unix.MS_BIND, "")
	}
	if tree < 0 {
		return false, nil
	}
	if err != nil {
		if err := makeMountPoint(r.Target, tree); err != nil {
			return false, err
		}
	}
	return false, errors.Join(unix.MoveMount(tree, "", unix.AT_FDCWD, r.Target, unix.MOVE_MOUNT_F_EMPTY_PATH), unix.Close(tree))
}

func makeMountPoint(path string, tree int) error {
	var st unix.Stat_t
	if err := errors.Join(unix.Fstat(tree, &st), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	if st.Mode&unix.S_IFMT == unix.S_IFDIR {
		return os.Mkdir(path, 0o755)
	}
	return os.WriteFile(path, nil, 0o644)
}
