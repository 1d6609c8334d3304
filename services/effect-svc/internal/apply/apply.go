// Package apply puts a change into a live workspace, all of it or none.
//
// Every new content is first written to a synced temporary file. Then each old file is confirmed and replaced by
// a rename, and the folders are synced. At any moment each file is therefore either before or after, which is what
// lets Recover decide. Undo and rollback are an Apply of the reverse change.
//
// The caller runs one Apply or Recover at a time in a workspace, and does not trust a scan made meanwhile.
//
// The crash points are apply.temp (after each temporary file), apply.prepared, apply.removed, apply.folder and
// apply.renamed (after each such step), apply.swapped and apply.synced. With crash.Fails, apply.rename and
// apply.sync fail that step.
package apply

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// UnknownError says that the workspace holds neither all of a change nor none of it, or that this could not be told.
type UnknownError struct {
	Paths []string // the files that a person should look at
	Cause error
}

// Error includes the cause, which is deliberately not unwrapped: no caller may take this for a clean refusal.
func (e *UnknownError) Error() string {
	return fmt.Sprintf("the change may be partly applied (%v); look at %s, then run tenon reconcile", e.Cause, change.Quote(e.Paths))
}

// Apply makes the change in the workspace dir, durably. fetch gives the new contents, and the old ones if the change
// has to be taken back. It takes no context, since stopping half way would be worse than going on.
//
// With an *UnknownError the workspace may be partly changed. With any other error its files are as they were;
// a *change.MovedError names those that were not what the change starts from.
func Apply(dir string, c change.Change, fetch change.Fetch) error {
	if err := validate(c); err != nil {
		return err
	}
	w, err := open(dir, c, fetch)
	if err != nil {
		return err
	}
	defer w.close()
	return w.finish(c, nil)
}

// Recover settles an Apply of c that a crash may have cut short at any point, and removes its temporary files.
// If some of the change is in place it finishes the rest, or failing that takes it all back. If none is, it starts
// nothing. applied says which way it went, and either way that is durable.
//
// The only error is an *UnknownError, as when a file is neither before nor after. No file is then touched.
func Recover(dir string, c change.Change, fetch change.Fetch) (applied bool, err error) {
	unknown := func(paths []string, cause error) (bool, error) { return false, &UnknownError{paths, cause} }
	if err := validate(c); err != nil {
		return unknown(c.Paths(), err)
	}
	w, err := open(dir, c, fetch)
	if err != nil {
		return unknown(c.Paths(), err)
	}
	defer w.close()
	done, todo, neither, err := w.sort(c)
	switch {
	case err != nil:
		return unknown(c.Paths(), err)
	case len(neither) > 0:
		return unknown(neither, errors.New("a file is neither as it was before the change nor as it should be after"))
	case len(done) == 0 && len(c) > 0:
		if err := w.sync(); err != nil {
			return unknown(c.Paths(), err)
		}
		return false, nil
	}
	err = w.finish(todo, done)
	if _, partial := errors.AsType[*UnknownError](err); partial {
		return false, err
	}
	return err == nil, nil
}

func validate(c change.Change) error {
	for _, f := range c {
		if change.InGit(f.Path) {
			return fmt.Errorf("%w: %q is in .git, which Tenon never changes", change.ErrInvalid, f.Path)
		}
	}
	return c.Validate()
}

// finish makes the steps in todo. If it cannot, it takes back those that it made, and those already done.
func (w *workspace) finish(todo, done change.Change) error {
	made, err := w.step(todo)
	done = slices.Concat(done, made)
	if err == nil {
		w.prune(done)
		// A crash before this sync ends may lose any of the renames, each of them whole.
		if err = w.sync(); err == nil {
			return nil
		}
	}
	back, backErr := change.New(done.Reverse()...)
	if backErr == nil {
		_, backErr = w.step(back)
	}
	w.removeMadeFolders()
	if backErr == nil && len(back) > 0 {
		backErr = w.sync()
	}
	if backErr != nil {
		return &UnknownError{done.Paths(), fmt.Errorf("%w; taking it back failed too: %w", err, backErr)}
	}
	return err
}

// sort removes the temporary files of an earlier attempt, and finds which side of its step each file is on.
func (w *workspace) sort(c change.Change) (done, todo change.Change, neither []string, err error) {
	for _, f := range c {
		if err := w.removeStaleTemps(f.Path); err != nil {
			return nil, nil, nil, err
		}
		found, err := w.read(f)
		switch {
		case err != nil:
			return nil, nil, nil, err
		case found.is(f.After):
			done = append(done, f)
		case found.is(f.Before):
			todo = append(todo, f)
		default:
			neither = append(neither, f.Path)
		}
	}
	return done, todo, neither, nil
}
