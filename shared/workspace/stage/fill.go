package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// filesAtOnce is how many files of one folder a core copies in a row.
const filesAtOnce = 256

// filler writes a stage's missing files. It goes folder by folder, so that each call names one entry of an open
// folder, and two cores seldom wait for the same folder's lock.
type filler struct {
	*Stage
	fetch            change.Fetch
	stage, workspace *os.Root
	sharer           sharer

	mu   sync.Mutex
	made map[string]bool
}

// fill writes and dates the missing files, from the request's change or else from the workspace.
func (s *Stage) fill(ctx context.Context, req Request, missing change.Change) (err error) {
	if len(missing) == 0 {
		return nil
	}
	f := &filler{Stage: s, fetch: req.Fetch, made: map[string]bool{".": true}}
	if f.stage, err = os.OpenRoot(s.Dir); err != nil {
		return err
	}
	defer func() { _ = f.stage.Close() }()
	if f.workspace, err = os.OpenRoot(s.base.Dir()); err != nil {
		return err
	}
	defer func() { _ = f.workspace.Close() }()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, inFolder := range byFolder(missing) {
		for files := range slices.Chunk(inFolder, filesAtOnce) {
			group.Go(func() error { return f.writeAll(ctx, files) })
		}
	}
	return group.Wait()
}

func byFolder(files change.Change) (groups []change.Change) {
	places := map[string]int{}
	for _, f := range files {
		dir, _ := path.Split(f.Path)
		if _, met := places[dir]; !met {
			places[dir], groups = len(groups), append(groups, nil)
		}
		groups[places[dir]] = append(groups[places[dir]], f)
	}
	return groups
}

// writeAll writes files that lie in one folder.
func (f *filler) writeAll(ctx context.Context, files change.Change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	to, err := f.openFolder(path.Dir(files[0].Path))
	if err != nil {
		return err
	}
	defer func() { _ = to.Close() }()
	// The workspace need not have the folder of a file that the change writes.
	from, fromErr := tree.OpenFolderOf(f.workspace, files[0].Path)
	if fromErr == nil {
		defer func() { _ = from.Close() }()
	}
	for _, file := range files {
		content := f.changed(file)
		if _, changed := f.change.Find(file.Path); !changed {
			content, err = f.copied(from, file), fromErr
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if err := write(int(to.Fd()), file, content, f.timeOf(file.Path)); err != nil {
			return fmt.Errorf("write %q: %w", file.Path, err)
		}
	}
	return nil
}

func (f *filler) openFolder(dir string) (*os.File, error) {
	f.mu.Lock()
	err := makeFolders(f.stage, dir, f.made)
	f.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return f.stage.Open(dir)
}

// A source writes a file's wanted content, and fails if that does not match its hash.
type source func(io.Writer) error

func (f *filler) copied(folder *os.File, file change.File) source {
	return func(w io.Writer) error {
		if to, isFile := w.(descriptor); isFile {
			if shared, err := f.sharer.share(to, int(folder.Fd()), path.Base(file.Path), *file.After); shared || err != nil {
				return err
			}
		}
		return tree.CopyAt(w, int(folder.Fd()), file.Path, *file.After)
	}
}

func (f *filler) changed(file change.File) source {
	return func(w io.Writer) error {
		content, err := file.After.Content(f.fetch)
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	}
}

// write makes a new inode each time, so that nothing which still holds the old one can reach the new content.
func write(folder int, f change.File, content source, at time.Time) (err error) {
	name := path.Base(f.Path)
	if f.Before != nil {
		if err := unix.Unlinkat(folder, name, 0); err != nil {
			return err
		}
	}
	if f.After.Type == change.TypeLink {
		err = writeLink(folder, name, content)
	} else {
		err = writeFile(folder, name, f.After.Mode, content)
	}
	if err != nil {
		return err
	}
	return tree.SetTimeAt(folder, name, at)
}

func writeLink(folder int, name string, content source) error {
	var text strings.Builder
	if err := content(&text); err != nil {
		return err
	}
	return unix.Symlinkat(text.String(), folder, name)
}

func writeFile(folder int, name string, mode fs.FileMode, content source) error {
	fd, err := tree.Uninterrupted(func() (int, error) {
		return unix.Openat(folder, name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	})
	if err != nil {
		return err
	}
	return errors.Join(content(descriptor(fd)), unix.Fchmod(fd, uint32(mode.Perm())), unix.Close(fd))
}

// descriptor is an open file, without the five calls that an os.File spends on trying to poll it.
type descriptor int

func (d descriptor) Write(data []byte) (written int, err error) {
	for written < len(data) {
		n, err := tree.Uninterrupted(func() (int, error) { return unix.Write(int(d), data[written:]) })
		if n <= 0 {
			return written, cmp.Or(err, io.ErrShortWrite)
		}
		written += n
	}
	return written, nil
}
