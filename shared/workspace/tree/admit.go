package tree

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// UnobservedError refuses a change after which a scan would not find the candidate.
type UnobservedError struct {
	Paths  []string
	advice string
}

func (e *UnobservedError) Error() string { return fmt.Sprintf(e.advice, change.Quote(e.Paths)) }

// Admit is Apply for a change that is to land: it also makes sure that a scan after the change will find exactly
// the candidate. Otherwise the error is an *UnobservedError. That is so if the change writes in .git, at an ignored
// path or over something unobserved, or edits an ignore file so as to hide or reveal files that exist.
//
// The snapshot must come from Scan. Git runs only if c adds a path or edits an ignore file, and fetch is called
// only for ignore files.
func (s *Snapshot) Admit(ctx context.Context, c change.Change, fetch change.Fetch) (*Snapshot, error) {
	candidate, err := s.Apply(c)
	if err != nil {
		return nil, err
	}
	a := admission{fetch: fetch}
	defer a.judge.close()
	for _, f := range c {
		if f.After != nil && f.After.Mode&0o400 == 0 && os.Geteuid() != 0 {
			a.unreadable = append(a.unreadable, f.Path)
		}
	}
	if err := a.folder(ctx, outcome{steps: c, after: candidate.root, disk: s.view}); err != nil {
		return nil, err
	}
	for _, refusal := range []*UnobservedError{
		{a.git, "%s: Tenon never changes anything in .git; leave that out of the change"},
		{a.hidden, "git would ignore %s, so Tenon could not observe it; leave it out of the change, or edit the ignore file by hand first"},
		{a.blocked, "%s is in the way of the change and Tenon does not observe it; move it away first"},
		{a.revealed, "the change makes git stop ignoring %s, which no check has seen; edit the ignore file by hand first"},
		{a.unreadable, "%s would be unreadable to its owner, so Tenon could not observe it; keep it readable"},
	} {
		if len(refusal.Paths) > 0 {
			slices.Sort(refusal.Paths)
			return nil, refusal
		}
	}
	return candidate, nil
}

// admission collects the paths that stand against a change.
type admission struct {
	fetch change.Fetch
	judge judge

	git, hidden, blocked, revealed, unreadable []string
}

// outcome is one folder as a change would leave it.
type outcome struct {
	dir      string
	steps    change.Change
	after    *node
	disk     *record
	scope    *scope
	newRules bool // an ignore file here or above has changed, so every name is judged again
}

func (a *admission) folder(ctx context.Context, o outcome) error {
	if o.disk == nil {
		o.disk = &record{}
	}
	parts := split(o.dir, o.steps)
	if err := a.enter(&o, parts[ignoreFile].own); err != nil {
		return err
	}
	items := a.itemsToJudge(o, parts)
	tracked := o.scope.trackedIn(o.dir)
	unknown := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.Verdict != unasked || tracked.has(it) })
	if err := a.judge.ask(ctx, o.scope, o.dir, unknown); err != nil {
		return err
	}
	for _, it := range items {
		path, p, found := o.dir+it.Name, parts[it.Name], o.disk.find(it.Name)
		entry, folder := o.after.find(it.Name)
		held := entry != nil || folder != nil
		switch hidden := o.scope != nil && it.Verdict == matched && !tracked.has(it); {
		case hidden && held:
			a.hidden = append(a.hidden, p.written(path)...)
		case hidden:
		case found.Why == WhyIgnored && o.newRules:
			a.revealed = append(a.revealed, path)
		case found.Why != "" && held:
			a.blocked = append(a.blocked, path)
		case entry != nil:
			for _, u := range found.Folder.unobserved(nil, path+"/") {
				a.blocked = append(a.blocked, u.Path)
			}
		case it.Kind == kindFolder:
			inner := outcome{dir: path + "/", steps: p.below, after: folder, disk: found.Folder, scope: o.scope, newRules: o.newRules}
			if err := a.folder(ctx, inner); err != nil {
				return err
			}
		}
	}
	return nil
}

// enter sets the rules that would be in force in the folder, given the step of its ignore file, if any.
func (a *admission) enter(o *outcome, step *change.File) (err error) {
	patterns := o.disk.Patterns
	if step != nil && (o.scope != nil || o.disk.repo != nil) {
		o.newRules, patterns = true, nil
		if step.After != nil && step.After.Type == change.TypeFile {
			if step.After.Size > gitrepo.MaxSettingBytes {
				return fmt.Errorf("%w: %q: %w", change.ErrTooLarge, step.Path, errLongIgnoreFile)
			}
			patterns, err = step.After.Content(a.fetch)
		}
	}
	o.scope = o.scope.enter(o.dir, o.disk.repo, patterns)
	return err
}

// itemsToJudge returns the folder's names that the change could affect, each with the kind that it would have.
func (a *admission) itemsToJudge(o outcome, parts map[string]part) (items []*item) {
	names := make([]string, 0, len(parts))
	for name := range parts {
		names = append(names, name)
	}
	if o.newRules {
		for _, it := range o.disk.Items {
			names = append(names, it.Name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		found := o.disk.find(name)
		it := &item{Name: name, Kind: found.Kind}
		entry, folder := o.after.find(name)
		switch {
		case change.InGit(name):
			if entry != nil || folder != nil {
				a.git = append(a.git, parts[name].written(o.dir+name)...)
			}
			continue
		case entry != nil:
			it.Kind = kindFile
		case folder != nil:
			it.Kind = kindFolder
		}
		if !o.newRules && (it.Kind == kindFolder) == (found.Kind == kindFolder) {
			it.Verdict = found.Verdict
		}
		items = append(items, it)
	}
	return items
}

// written returns the paths that the part writes below path, or else path itself.
func (p part) written(path string) (paths []string) {
	for _, f := range p.below {
		if f.After != nil {
			paths = append(paths, f.Path)
		}
	}
	if paths == nil {
		return []string{path}
	}
	return paths
}
