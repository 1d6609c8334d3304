package admit

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// A group is formed by one answer of the scheduler's, and stacked by one of effect-svc's. Each has a part for every
// member. After that its members take their own steps, but for those that shared.go writes for all of them.

// admitOthers admits the further parts of an answer, and then the answer as a whole.
func (a *Admission) admitOthers() (*protocol.Problem, error) {
	if len(a.answer.Others) >= protocol.MaxGroup {
		return notAdmitted("a group has at most %d tasks", protocol.MaxGroup), nil
	}
	parts := []*Admission{a}
	for _, other := range a.answer.Others {
		answer := a.answer
		answer.Task, answer.Basis.Task, answer.Events, answer.Others = other.Task, other.Version, other.Events, nil
		part := &Admission{TaskID: other.Task, answer: answer, service: a.service, state: a.state, ledger: a.ledger, first: a}
		var err error
		if part.Batch, err = a.state.NextBatch(parts[len(parts)-1].Batch, other.Task); err != nil {
			return nil, err
		}
		if part.Before == nil || len(other.Events) != 1 || slices.ContainsFunc(parts, func(p *Admission) bool { return p.TaskID == other.Task }) {
			return notAdmitted("each part of an answer is one event of another task"), nil
		}
		if part.Before.Version != other.Version {
			return ErrOutdated, nil
		}
		if part.after, err = a.state.Dependencies(part.Before); err != nil {
			return nil, err
		}
		if p := part.admitAll(); p != nil {
			return p, nil
		}
		parts = append(parts, part)
		a.Others = append(a.Others, part.Batch)
	}
	return a.admitWhole(parts), nil
}

func (a *Admission) admitWhole(parts []*Admission) *protocol.Problem {
	switch stacks := a.Before != nil && a.Before.Stacking() && a.service == work.Effect; {
	case stacks:
		return cmp.Or(speaksOf(parts, a.Before.Group), admitStack(parts))
	case slices.ContainsFunc(parts, (*Admission).joins):
		return a.admitMembers(parts)
	default:
		return require(len(parts) == 1, "only a group is spoken of in one answer")
	}
}

func (a *Admission) joins() bool {
	return a.Before != nil && a.Before.Group == nil && a.Task.Group != nil
}

func speaksOf(parts []*Admission, g *protocol.Group) *protocol.Problem {
	each := slices.EqualFunc(parts, g.Tasks, func(part *Admission, id protocol.TaskID) bool { return part.TaskID == id })
	return require(each, "the answer must speak of each task of the group, in order")
}

// admitJoining admits the decision that puts one task in a group, and fills in the group's id.
func (a *Admission) admitJoining(d *protocol.DecisionRecorded) *protocol.Problem {
	if d.Group == nil {
		return nil
	}
	id := a.Next()
	if a.first != nil {
		id = a.first.Events[0].Seq
	}
	d.Group = &protocol.Group{ID: id, Tasks: d.Group.Tasks}
	onlyRebases := d.Operation == protocol.OpRebase && d.Problem == nil && len(a.answer.Events) == 1
	return cmp.Or(a.halted(), require(onlyRebases && a.Task.Ready(), "only a task that is ready to land joins a group, by a rebase"))
}

func (a *Admission) admitMembers(parts []*Admission) *protocol.Problem {
	if !a.joins() {
		return notAdmitted("a group begins with the task whose turn it is")
	}
	if !a.ledger.HasTurn(a.Before) {
		return ErrOutdated
	}
	g, kin := a.Task.Group, a.Task.Kin()
	if p := cmp.Or(require(len(parts) > 1, "a group has several tasks"), speaksOf(parts, g)); p != nil {
		return p
	}
	for i, part := range parts {
		notBefore := func(id protocol.TaskID) bool { return !slices.Contains(g.Tasks[:i], id) }
		if p := cmp.Or(
			require(part.joins() && reflect.DeepEqual(part.Task.Group, g), "the tasks do not name the same group"),
			require(kin != "" && part.Task.Kin() == kin, "the tasks of a group have one workspace and the same reach, and none must land alone"),
			unheld(part.after.Stop),
			require(!slices.ContainsFunc(part.after.Unlanded, notBefore), "a task comes after those that it builds on"),
		); p != nil {
			return p
		}
	}
	return nil
}

// admitStack holds that the changes which fitted lead, one after another, from the group's first state to its last.
func admitStack(parts []*Admission) *protocol.Problem {
	whole := &protocol.Group{ID: parts[0].Before.Group.ID}
	var fitted []*protocol.ChangeRebased
	for _, part := range parts {
		d, rebased := part.Events[0].Data.(*protocol.ChangeRebased)
		if !rebased {
			continue
		}
		if d.Problem != nil {
			if len(fitted) > 0 || d.Group != nil {
				return notAdmitted("a change that does not fit on top of others is left out, and is not stale")
			}
			continue
		}
		notBefore := func(id protocol.TaskID) bool { return !slices.Contains(whole.Tasks, id) }
		onTop := len(d.Under) == 0 && (len(fitted) == 0 || d.Before == whole.Candidate)
		if !onTop || slices.ContainsFunc(part.after.Unlanded, notBefore) {
			return notAdmitted("each change lies on the one before it, and above those that it builds on")
		}
		whole.Tasks, whole.Before, whole.Candidate = append(whole.Tasks, part.TaskID), cmp.Or(whole.Before, d.Before), d.Candidate
		fitted = append(fitted, d)
	}
	if len(fitted) < 2 {
		whole = nil
	}
	other := func(d *protocol.ChangeRebased) bool { return !reflect.DeepEqual(d.Group, whole) }
	return require(!slices.ContainsFunc(fitted, other), "the group is not what its changes add up to")
}

// admitLeftOut admits a worker's word that a change does not fit on top of those before it.
func (a *Admission) admitLeftOut(d *protocol.GroupLeft) *protocol.Problem {
	t := a.Task
	if !t.Stacking() || t.Group.ID != d.Group {
		return ErrNotOwed
	}
	return require(d.Parting == protocol.PartingConflict, "a worker leaves a task out only for a conflict")
}

// admitGroupStart lets a group's action start only if each member's could.
func (a *Admission) admitGroupStart() *protocol.Problem {
	t := a.Task
	if t.Group != nil && !a.state.GroupAuthorized(t.Group, a.Now) {
		return ErrOutdated
	}
	return nil
}

// maxSharedBytes bounds an outcome that one commit repeats for each task of a group.
const maxSharedBytes = 64 << 10

func (a *Admission) admitShared(d *protocol.ActionCompleted) *protocol.Problem {
	if a.Task.Group == nil {
		return nil
	}
	encoded, err := work.Encode(d)
	return require(err == nil && len(encoded) <= maxSharedBytes, "the outcome is too long to repeat for each task of the group")
}
