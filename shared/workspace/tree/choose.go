package tree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

const ignoreFile = ".gitignore"

// choose sets Why on each item of a folder, and returns the rules in force there.
func (w *walker) choose(ctx context.Context, at place, r *record) (*scope, error) {
	sc, err := w.rulesAt(ctx, at, r)
	if err != nil {
		return nil, pathError{err}
	}
	outdated := sc != nil && r.Scope != sc.id
	if outdated {
		r.Scope = sc.id
	}
	var open, unknown []*item
	tracked := sc.trackedIn(at.dir)
	for i := range r.Items {
		it := &r.Items[i]
		if outdated {
			it.Verdict = unasked
		}
		var decided bool
		if it.Why, decided = w.decide(at, i, it); decided || sc == nil || it.Verdict == unmatched || tracked.has(it) {
			continue
		}
		if it.Verdict == unasked {
			unknown = append(unknown, it)
		}
		open = append(open, it)
	}
	if err := w.judge.ask(ctx, sc, at.dir, unknown); err != nil {
		return nil, pathError{err}
	}
	for _, it := range open {
		if it.Verdict == matched {
			it.Why = WhyIgnored
		}
	}
	return sc, nil
}

// decide settles an item without git if it can. What it leaves open is observed unless git ignores it.
func (w *walker) decide(at place, i int, it *item) (why Why, decided bool) {
	entry, folder := at.base.findNear(i, it.Name)
	switch {
	case change.InGit(it.Name):
		return WhyGit, true
	case it.Kind == kindSpecial:
		return WhySpecial, true
	case it.Kind == kindFolder && folder != nil, it.Kind != kindFolder && entry != nil:
		return "", true
	case w.mode >= modeSurvey, len(w.skip) > 0 && w.skip[at.dir+it.Name]:
		return WhyExtra, true
	}
	return "", false
}

// rulesAt returns the rules for a folder's items. A scan of a workspace reads them from disk into the record.
func (w *walker) rulesAt(ctx context.Context, at place, r *record) (sc *scope, err error) {
	if w.mode == modeStage && at.rules != nil {
		return at.scope.enter(at.dir, at.rules.repo, at.rules.Patterns), nil
	}
	if w.mode != modeLive {
		return at.scope, nil
	}
	var git gitrepo.Repo
	var prefix string
	var found bool
	if at.dir == "" {
		git, prefix, found = gitrepo.Find(w.top)
		w.gitDir = git.GitDir
	} else if r.find(".git").Kind != kindGone {
		git, found = gitrepo.At(filepath.Join(w.top, at.dir))
	}
	if found {
		if r.repo, err = w.scanner.repos.current(ctx, git, at.dir, prefix); err != nil {
			return nil, err
		}
	}
	if (r.repo != nil || at.scope != nil) && r.find(ignoreFile).Kind == kindFile {
		if err := w.readPatterns(ctx, at, r); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%q: %w", at.dir+ignoreFile, err)
		}
	}
	return at.scope.enter(at.dir, r.repo, r.Patterns), nil
}

// readPatterns reads the folder's ignore file, which counts even if it is itself ignored.
func (w *walker) readPatterns(ctx context.Context, at place, r *record) error {
	var st unix.Stat_t
	switch err := statAt(at.fd, ignoreFile, &st); {
	case err != nil:
		return err
	case stampOf(&st) == at.old.PatternsStamp:
		r.Patterns, r.PatternsStamp = at.old.Patterns, at.old.PatternsStamp
		return nil
	case st.Size > gitrepo.MaxSettingBytes:
		return errLongIgnoreFile
	}
	return readFile(ctx, at.fd, ignoreFile, &st, func(content io.Reader) (err error) {
		r.PatternsStamp = stampOf(&st).settled(w.start)
		r.Patterns, err = io.ReadAll(content)
		return err
	})
}

var errLongIgnoreFile = fmt.Errorf("the ignore file is over %d MiB; shorten it", gitrepo.MaxSettingBytes>>20)
