package apply

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// kept is what a file passes on to the one that replaces it, beyond what a state holds.
type kept struct {
	owner owner
	attrs map[string][]byte // extended attributes, among them its access list and security label
}

type owner struct{ uid, gid uint32 }

func ownerOf(info fs.FileInfo) owner {
	st := info.Sys().(*syscall.Stat_t)
	return owner{st.Uid, st.Gid}
}

// setOwner gives name the owner of the file that it replaces. What root adds belongs to the owner of its folder.
func setOwner(at folder, name string, old *kept) error {
	var want owner
	switch {
	case old != nil:
		want = old.owner
	case os.Geteuid() != 0:
		return nil
	default:
		parent, err := at.Stat(".")
		if err != nil {
			return err
		}
		want = ownerOf(parent)
	}
	info, err := at.Lstat(name)
	if err != nil || ownerOf(info) == want {
		return err
	}
	if err := at.Lchown(name, int(want.uid), int(want.gid)); err != nil {
		return fmt.Errorf("its owner %d:%d cannot be kept unless Tenon runs as that user or as root: %w", want.uid, want.gid, err)
	}
	return nil
}

// perContent are attributes that vouch for a content, and so must not pass to another.
var perContent = map[string]bool{"security.capability": true, "security.ima": true, "security.evm": true}

func readAttributes(file *os.File) (map[string][]byte, error) {
	fd := int(file.Fd())
	names, err := sized(func(into []byte) (int, error) { return unix.Flistxattr(fd, into) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	if len(names) == 0 {
		return nil, err
	}
	attrs := map[string][]byte{}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(names), "\x00"), "\x00") {
		if perContent[name] {
			continue
		}
		if attrs[name], err = sized(func(into []byte) (int, error) { return unix.Fgetxattr(fd, name, into) }); err != nil {
			return nil, err
		}
	}
	return attrs, nil
}

// sized makes a call that gives its size when it is handed no buffer.
func sized(call func([]byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	if size, err = call(data); err != nil {
		return nil, err
	}
	return data[:size], nil
}

// writeAttributes sets those that the new file lacks. It often has the right label already, and may not set one.
func (k *kept) writeAttributes(file *os.File) error {
	if k == nil || len(k.attrs) == 0 {
		return nil
	}
	has, err := readAttributes(file)
	if err != nil {
		return err
	}
	for name, value := range k.attrs {
		if old, ok := has[name]; ok && string(old) == string(value) {
			continue
		}
		if err := unix.Fsetxattr(int(file.Fd()), name, value, 0); err != nil {
			return fmt.Errorf("its attribute %q cannot be kept: %w", name, err)
		}
	}
	return nil
}
