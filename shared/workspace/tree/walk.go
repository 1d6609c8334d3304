package tree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// FolderMode is the mode of every folder in a stage.
const FolderMode = 0o755

var errExtra = errors.New("no part of the wanted state")

// walker is one scan in progress.
type walker struct {
	*plan
	scanner *Scanner
	top     string
	start   time.Time
	judge   judge
	gitDir  string // of the repository that holds top

	cores int64
	busy  atomic.Int64 // the goroutines that walk, and do not just wait for others

	names, newFiles, newBytes atomic.Int64
}

// place is an open folder, with all that is known of it beforehand.
type place struct {
	fd    int
	dir   string  // empty, or ends in "/"
	old   *record // from the last scan
	scope *scope  // the rules in force
	base  *node   // what the plan's base holds here
	rules *record // what the scan of the plan's base found here
}

func (w *walker) folder(ctx context.Context, at place) (*record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if at.old == nil {
		at.old = &record{}
	}
	d := drafts.Get().(*draft)
	defer d.recycle()
	if err := w.list(at, d); err != nil {
		return nil, err
	}
	if w.mode == modeStage && at.base == nil && at.dir != "" && d.isToolCache() {
		return nil, errExtra
	}
	var err error
	if at.scope, err = w.choose(ctx, at, &d.record); err != nil {
		return nil, err
	}
	if err := w.visitAll(ctx, at, d); err != nil {
		return nil, err
	}
	return finish(&d.record, at.old), nil
}

// draft is a record to work in. Most folders turn out to be as they were, and so need no new one.
type draft struct {
	record
	stats []unix.Stat_t // of each item, if the folder has just been listed
}

var drafts = sync.Pool{New: func() any { return new(draft) }}

func (d *draft) recycle() {
	clear(d.Items)
	*d = draft{record: record{Items: d.Items[:0]}, stats: d.stats[:0]}
	drafts.Put(d)
}

// list fills a draft with the folder's names and kinds, and what the last scan knew of each.
func (w *walker) list(at place, r *draft) error {
	var st unix.Stat_t
	if err := unix.Fstat(at.fd, &st); err != nil {
		return err
	}
	if w.mode >= modeSurvey && at.dir != "" && st.Mode&0o5777 != FolderMode { // setgid is inherited from the pool
		return errExtra
	}
	r.Stamp, r.Mtime, r.Scope = stampOf(&st).settled(w.start), st.Mtim.Nano(), at.old.Scope
	if stampOf(&st) == at.old.Stamp {
		r.Items = append(r.Items, at.old.Items...)
		return w.count(len(r.Items))
	}
	names, err := readNames(at.fd, maxNames)
	if err == nil {
		err = w.count(len(names))
	}
	if err != nil {
		return err
	}
	r.Items = slices.Grow(r.Items, len(names))
	for _, name := range names {
		if err := statAt(at.fd, name, &st); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		it := at.old.find(name)
		if it.Kind != kindOf(&st) {
			it = item{Name: name, Kind: kindOf(&st)}
		}
		r.Items, r.stats = append(r.Items, it), append(r.stats, st)
	}
	return nil
}

func (w *walker) count(names int) error {
	if w.names.Add(int64(names)) > maxNames {
		return fmt.Errorf("it holds over %d files and folders; have git ignore some, or use a smaller workspace", maxNames)
	}
	return nil
}

// visitAll reads the folder's observed items. A folder goes to another goroutine if one is free.
func (w *walker) visitAll(ctx context.Context, at place, r *draft) (err error) {
	var helpers *errgroup.Group
	for i := 0; i < len(r.Items) && err == nil; i++ {
		it := &r.Items[i]
		switch {
		case it.Why != "":
			it.Folder = nil
		case it.Kind == kindFolder && w.recruit(it.Folder):
			if helpers == nil {
				helpers = new(errgroup.Group)
			}
			helpers.Go(func() error {
				defer w.busy.Add(-1)
				return w.visit(ctx, at, r, i)
			})
		default:
			err = w.visit(ctx, at, r, i)
		}
	}
	if helpers == nil {
		return err
	}
	w.busy.Add(-1)
	defer w.busy.Add(1)
	return cmp.Or(err, helpers.Wait())
}

// Large folders queue for the cores, so that a small one, which is hardly worth a goroutine, seldom finds a core idle.
const (
	largeFolder = 100 // files, at any depth
	queueFactor = 4
)

// recruit reports whether a folder, which the last scan may have recorded, is to get a goroutine.
func (w *walker) recruit(old *record) bool {
	limit := w.cores
	if old == nil || old.node != nil && old.node.files >= largeFolder {
		limit *= queueFactor
	}
	busy := w.busy.Load()
	return busy < limit && w.busy.CompareAndSwap(busy, busy+1)
}

// pathError is a failure that already names its path, and that no folder above may take for its own.
type pathError struct{ error }

func (e pathError) Unwrap() error { return e.error }

func (w *walker) visit(ctx context.Context, at place, r *draft, i int) (err error) {
	it := &r.Items[i]
	switch {
	case len(at.dir)+len(it.Name) > change.MaxPathBytes:
		err = fmt.Errorf("the path is over %d bytes; shorten it, or have git ignore it", change.MaxPathBytes)
	case it.Kind == kindFolder:
		it.Folder, err = w.descend(ctx, at, it)
	default:
		err = w.file(ctx, at, r, i)
	}
	if _, named := errors.AsType[pathError](err); err == nil || named {
		return err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		*it = item{Name: it.Name}
	case errors.Is(err, errExtra):
		it.Why = WhyExtra
	case errors.Is(err, fs.ErrPermission) && w.mode != modeStage:
		it.Why = WhyUnreadable
	default: // In a stage, to leave out an unreadable file would be to report that the agent removed it.
		return pathError{fmt.Errorf("%.200q: %w", at.dir+it.Name, err)}
	}
	return nil
}

func (w *walker) descend(ctx context.Context, at place, it *item) (*record, error) {
	fd, err := openAt(at.fd, it.Name, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	_, base := at.base.find(it.Name)
	return w.folder(ctx, place{
		fd: fd, dir: at.dir + it.Name + "/", old: it.Folder, scope: at.scope, base: base, rules: at.rules.find(it.Name).Folder,
	})
}

// file brings the item's entry up to date.
func (w *walker) file(ctx context.Context, at place, r *draft, i int) error {
	it := &r.Items[i]
	var st unix.Stat_t
	if i < len(r.stats) {
		st = r.stats[i]
	} else if err := statAt(at.fd, it.Name, &st); err != nil {
		return err
	}
	if kindOf(&st) != it.Kind {
		return errMoving
	}
	it.Mtime = st.Mtim.Nano()
	want, _ := at.base.findNear(i, it.Name)
	if err := w.screen(&st, want); err != nil || stampOf(&st) == it.Stamp {
		return err
	}
	var entry change.Entry
	var err error
	switch {
	case w.mode == modeAdopt:
		entry = *want
	case it.Kind == kindLink:
		var text string
		text, err = readLink(at.fd, it.Name)
		entry = *change.LinkEntry(text)
	default:
		err = readFile(ctx, at.fd, it.Name, &st, func(content io.Reader) (err error) {
			entry = change.Entry{Type: change.TypeFile, Mode: fs.FileMode(st.Mode).Perm()}
			entry.Hash, entry.Size, err = digest(content)
			return err
		})
	}
	if err != nil {
		return err
	}
	if it.Entry, it.Stamp = entry, stampOf(&st).settled(w.start); it.Stamp != (stamp{}) {
		w.scanner.unsaved.Add(openCost + entry.Size)
	}
	return nil
}

// screen turns a stage's file away before it is read: one that cannot be kept, or one that no change could hold.
func (w *walker) screen(st *unix.Stat_t, want *change.Entry) error {
	resized := want == nil || want.Size != st.Size
	switch {
	case w.mode >= modeSurvey && (resized || st.Nlink != 1 || kindOf(st) == kindFile && fs.FileMode(st.Mode&0o7777) != want.Mode):
		return errExtra
	case w.mode != modeStage || !resized:
		return nil
	case st.Size > change.MaxFileBytes:
		return fmt.Errorf("%w: the file is over %d MiB; have git ignore it", change.ErrTooLarge, change.MaxFileBytes>>20)
	case w.newFiles.Add(1) > change.MaxFiles || w.newBytes.Add(st.Size) > change.MaxBytes:
		return fmt.Errorf("%w: over %d files or %d MiB; split the work, or have git ignore generated files", change.ErrTooLarge, change.MaxFiles, change.MaxBytes>>20)
	}
	return nil
}

// finish returns the record of a draft, with its node. Whatever is as it was is shared with the last scan.
func finish(r, old *record) *record {
	if slices.ContainsFunc(r.Items, gone) {
		r.Items, r.Stamp = slices.DeleteFunc(r.Items, gone), stamp{}
	}
	if old.node != nil && r.Stamp == old.Stamp && r.Mtime == old.Mtime && r.Scope == old.Scope && r.repo == old.repo &&
		r.PatternsStamp == old.PatternsStamp && bytes.Equal(r.Patterns, old.Patterns) && slices.Equal(r.Items, old.Items) {
		return old
	}
	r = new(*r)
	r.Items = slices.Clone(r.Items)
	children := make([]child, 0, len(r.Items))
	for _, it := range r.Items {
		switch {
		case it.Why != "":
		case it.Kind != kindFolder:
			children = append(children, child{name: it.Name, entry: it.Entry})
		case it.Folder.node != nil:
			children = append(children, child{name: it.Name, folder: it.Folder.node})
		}
	}
	if r.node = old.node; !slices.Equal(children, old.node.list()) {
		r.node = newNode(children)
	}
	return r
}

func gone(it item) bool { return it.Kind == kindGone }
