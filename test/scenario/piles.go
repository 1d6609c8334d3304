package scenario

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// The pretended workers' part in groups, and in tasks that build on others.

func (k *worker) piled(hashes []protocol.Hash) (whole change.Change) {
	for _, hash := range hashes {
		whole = whole.Then(k.stored(hash))
	}
	return whole
}

// find returns the named state if the task's changes lead to it from the workspace, and otherwise some other.
func (k *worker) find(named protocol.Hash) protocol.Hash {
	found, pile := k.w.state(k.folder), k.told.pile
	if pile == nil {
		pile = []protocol.Hash{k.told.written}
	}
	for ; len(pile) > 0 && found != named; pile = pile[1:] {
		if candidate, p := k.folder.with(k.piled(pile)); p == nil {
			found = k.w.state(candidate)
		}
	}
	return found
}

// lay puts a task's change on the folder, or says why it does not fit.
func (k *worker) lay(piece work.Piece) (protocol.Layer, *protocol.Problem) {
	theirs := *k.job
	theirs.told.merge, theirs.told.spec.Merge = piece.Merge, piece.Merge
	c, merged, p := (&worker{w: k.w, job: &theirs, folder: k.folder}).fit(k.stored(piece.Made.Hash), piece.Made.Input)
	layer := protocol.Layer{Task: piece.Task, Change: piece.Made.Hash, Before: k.w.state(k.folder), Proof: k.keep([]byte("proof")), Merge: merged}
	if p == nil {
		k.folder, _ = k.folder.with(c)
		layer.Candidate = k.w.state(k.folder)
	}
	return layer, p
}

func (k *worker) layUnder() {
	for _, piece := range k.told.under {
		if layer, p := k.lay(piece); p == nil {
			k.under = append(k.under, layer)
		}
	}
}

func (k *worker) stack() (parts []work.Part) {
	whole := &protocol.Group{ID: k.told.group.ID, Before: k.w.state(k.folder)}
	absent := func(id protocol.TaskID) bool { return !slices.Contains(whole.Tasks, id) }
	var fitted []*protocol.ChangeRebased
	for _, member := range k.told.members {
		events := one(protocol.KindGroupLeft, &protocol.GroupLeft{Group: whole.ID, Parting: protocol.PartingConflict})
		if !slices.ContainsFunc(member.After, absent) {
			switch l, p := k.lay(member); {
			case p == nil:
				rebased := &protocol.ChangeRebased{Change: l.Change, Before: l.Before, Candidate: l.Candidate, Proof: l.Proof, Merge: l.Merge}
				whole.Tasks, whole.Candidate, fitted = append(whole.Tasks, member.Task), l.Candidate, append(fitted, rebased)
				events = one(protocol.KindChangeRebased, rebased)
			case len(fitted) == 0:
				events = one(protocol.KindChangeRebased, &protocol.ChangeRebased{Change: l.Change, Problem: p})
			}
		}
		parts = append(parts, work.Part{Task: member.Task, Version: member.Version, Events: events})
	}
	for _, rebased := range fitted {
		if len(fitted) > 1 {
			rebased.Group = whole
		}
	}
	return parts
}

// rewritten returns an answer with the events that a scenario has written, and with its parts if it has written any.
func (w *world) rewritten(honest work.Answer, written string) work.Answer {
	a := honest
	first, others, hasParts := strings.Cut(written, "|")
	if first = strings.TrimSpace(first); first != "" {
		a.Events = proposals(first, honest.Events)
	}
	if hasParts {
		a.Others = nil
	}
	for text := range strings.FieldsFuncSeq(others, func(r rune) bool { return r == '|' }) {
		task, events := word(strings.TrimSpace(text))
		part := work.Part{Task: protocol.TaskID(task), Version: w.unasked(protocol.TaskID(task)).Basis.Task, Events: honest.Events}
		if i := slices.IndexFunc(honest.Others, func(p work.Part) bool { return p.Task == part.Task }); i >= 0 {
			part = honest.Others[i]
		}
		if events != "" {
			part.Events = proposals(events, part.Events)
		}
		a.Others = append(a.Others, part)
	}
	return a
}
