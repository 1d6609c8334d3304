package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// Copy writes to w the content, or link text, at name in root. If that is not the entry's, it returns a
// *change.MovedError, and what it wrote must be thrown away.
func Copy(w io.Writer, root *os.Root, name string, entry change.Entry) error {
	folder, err := OpenFolderOf(root, name)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	return CopyAt(w, int(folder.Fd()), name, entry)
}

// OpenFolderOf opens the folder that holds the file at name in root, for [CopyAt]. If that folder has gone, the error is
// a *change.MovedError.
func OpenFolderOf(root *os.Root, name string) (*os.File, error) {
	folder, err := root.OpenFile(path.Dir(name), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil && !isFault(err) {
		return nil, &change.MovedError{Paths: []string{name}}
	}
	return folder, err
}

// isFault tells a failure to look from finding something else in a file's place.
func isFault(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// CopyAt is [Copy] for a file whose folder is open.
func CopyAt(w io.Writer, folder int, name string, entry change.Entry) error {
	verify := func(content io.Reader) error {
		hash, _, err := digest(io.TeeReader(content, w))
		if err == nil && hash != entry.Hash {
			return errMoving
		}
		return err
	}
	var st unix.Stat_t
	base := path.Base(name)
	err := statAt(folder, base, &st)
	switch {
	case isFault(err):
	case err == nil && entry.Type == change.TypeLink && kindOf(&st) == kindLink:
		var text string
		if text, err = readLink(folder, base); err == nil {
			err = verify(strings.NewReader(text))
		}
	case err == nil && entry.Type == change.TypeFile && kindOf(&st) == kindFile:
		err = readFile(context.Background(), folder, base, &st, func(content io.Reader) error {
			return verify(io.LimitReader(content, entry.Size+1))
		})
	default:
		err = errMoving
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errMoving), errors.Is(err, fs.ErrNotExist):
		return &change.MovedError{Paths: []string{name}}
	default:
		return &fs.PathError{Op: "copy", Path: name, Err: err}
	}
}
