// Package mirror keeps a private copy of a file or folder. Whatever a command has done to the copy, [Renew] makes it
// equal to its source again, and copies only what has changed on either side. It is not API.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

const (
	// maxEditedBytes bounds the files that an Editor sees. Larger ones are copied as they are.
	maxEditedBytes = 1 << 20
	// block is the least disk that an entry takes.
	block = 4096
)

// Editor alters what is copied. Paths are the source's.
type Editor interface {
	// String is the same for editors that make the same edits.
	String() string
	File(path string, content []byte) []byte
	Link(path, text string) string
}

// Renew makes target a copy of source, with its modes and times, and returns its size. It leaves out special files
// and what it may not read, and follows no link. It keeps a list beside target, which only Tenon may be able to write.
// Nothing else may use target meanwhile. The editor may be nil.
func Renew(ctx context.Context, source, target string, editor Editor) (int64, error) {
	m := &mirror{editor: editor, start: time.Now()}
	purpose := fmt.Sprint(source, "\x00", editor)
	old := readList(target, purpose)
	top, err := m.renew(ctx, pair{unix.AT_FDCWD, source, source, target}, old)
	if err != nil || len(m.written) == 0 {
		return m.size, err
	}
	m.vouch()
	return m.size, writeList(target, purpose, top)
}

// mirror is one renewal in progress.
type mirror struct {
	editor  Editor
	start   time.Time
	size    int64
	written []written
}

type written struct {
	*entry
	stat unix.Stat_t
}

// pair is a path of the source with its place in the copy. Others may be changing the source, so that is reached by
// its name in an open folder.
type pair struct {
	folder         int
	name           string
	source, target string
}

func (p pair) open(flags int) (*os.File, error) {
	fd, err := unix.Openat(p.folder, p.name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, sourceError{err}
	}
	return os.NewFile(uintptr(fd), p.source), nil
}

// sourceError is a failure to reach the source, as opposed to one to write the copy.
type sourceError struct{ error }

// renew returns what the list says of one path afterwards, or nil if that is left out.
func (m *mirror) renew(ctx context.Context, p pair, old *entry) (e *entry, err error) {
	var source, target unix.Stat_t
	_ = unix.Lstat(p.target, &target) // a missing one has no type, and matches no stamp
	err = unix.Fstatat(p.folder, p.name, &source, unix.AT_SYMLINK_NOFOLLOW)
	m.size += max(source.Size, block)
	switch kind := source.Mode & unix.S_IFMT; {
	case err != nil:
		err = sourceError{err}
	case kind == unix.S_IFDIR:
		e, err = m.folder(ctx, p, &source, &target, old)
	case kind != unix.S_IFREG && kind != unix.S_IFLNK:
		return nil, RemoveAll(p.target)
	case old.matches(tree.StampOf(&source, m.start), tree.StampOf(&target, m.start)):
		return old, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	default:
		e, err = m.file(p, &source, &target)
	}
	switch failed, atSource := errors.AsType[sourceError](err); {
	case !atSource:
		return e, err
	case errors.Is(failed.error, fs.ErrNotExist), errors.Is(failed.error, fs.ErrPermission):
		return nil, RemoveAll(p.target)
	default:
		return nil, &fs.PathError{Op: "read", Path: p.source, Err: failed.error}
	}
}

func (m *mirror) folder(ctx context.Context, p pair, source, target *unix.Stat_t, old *entry) (*entry, error) {
	folder, err := p.open(unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	names, err := folder.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	if err := makeFolder(p.target, target); err != nil {
		return nil, err
	}
	e, fd := &entry{Inside: make(map[string]*entry, len(names))}, int(folder.Fd())
	for _, name := range names {
		inner, err := m.renew(ctx, pair{fd, name, p.source + "/" + name, p.target + "/" + name}, old.inside(name))
		if err != nil {
			return nil, err
		}
		if inner != nil {
			e.Inside[name] = inner
		}
	}
	if err := removeOthers(p.target, e); err != nil {
		return nil, err
	}
	return e, matchFolder(p.target, source)
}

// makeFolder leaves a folder that its owner can use at a path that st describes.
func makeFolder(path string, st *unix.Stat_t) error {
	switch {
	case st.Mode&unix.S_IFMT != unix.S_IFDIR:
		return errors.Join(RemoveAll(path), os.Mkdir(path, 0o700))
	case st.Mode&0o700 != 0o700:
		return os.Chmod(path, 0o700)
	}
	return nil
}

func removeOthers(path string, keep *entry) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	names, err := folder.Readdirnames(-1)
	_ = folder.Close()
	for _, name := range names {
		if keep.Inside[name] == nil {
			err = errors.Join(err, RemoveAll(filepath.Join(path, name)))
		}
	}
	return err
}

// matchFolder gives a folder its source's mode and time. Its owner can always use it, and so move it.
func matchFolder(path string, source *unix.Stat_t) error {
	var now unix.Stat_t
	mode := source.Mode&0o777 | 0o700
	if err := unix.Lstat(path, &now); err != nil || now.Mode&0o7777 == mode && now.Mtim == source.Mtim {
		return err
	}
	return errors.Join(os.Chmod(path, fs.FileMode(mode)), tree.SetTime(path, time.Unix(source.Mtim.Unix())))
}

// file copies a file or a link to a new inode.
func (m *mirror) file(p pair, source, target *unix.Stat_t) (*entry, error) {
	if target.Mode != 0 {
		if err := RemoveAll(p.target); err != nil {
			return nil, err
		}
	}
	write := m.writeFile
	if source.Mode&unix.S_IFMT == unix.S_IFLNK {
		write = m.writeLink
	}
	if err := write(p, source); err != nil {
		return nil, err
	}
	done := written{entry: &entry{Source: tree.StampOf(source, m.start)}}
	err := errors.Join(tree.SetTime(p.target, time.Unix(source.Mtim.Unix())), unix.Lstat(p.target, &done.stat))
	m.written = append(m.written, done)
	return done.entry, err
}

func (m *mirror) writeLink(p pair, _ *unix.Stat_t) error {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(p.folder, p.name, buffer[:])
	if err != nil {
		return sourceError{err}
	}
	text := string(buffer[:n])
	if m.editor != nil {
		text = m.editor.Link(p.source, text)
	}
	return os.Symlink(text, p.target)
}

func (m *mirror) writeFile(p pair, source *unix.Stat_t) error {
	from, err := p.open(0)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenFile(p.target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if m.editor == nil || source.Size > maxEditedBytes {
		_, err = io.Copy(to, from)
	} else {
		err = m.edit(to, from)
	}
	return errors.Join(err, to.Chmod(fs.FileMode(source.Mode).Perm()), to.Close())
}

func (m *mirror) edit(to, from *os.File) error {
	content, err := io.ReadAll(from)
	if err == nil {
		_, err = to.Write(m.editor.File(from.Name(), content))
	}
	return err
}

// vouch notes the stamps of what was written. A file written in the clock's last tick has none, and is copied again
// next time, so after long work it is worth waiting for the next tick.
func (m *mirror) vouch() {
	const longWork, tick = 300 * time.Millisecond, 40 * time.Millisecond
	if time.Since(m.start) > longWork {
		time.Sleep(tick)
	}
	now := time.Now()
	for _, w := range m.written {
		w.Copy = tree.StampOf(&w.stat, now)
	}
}
