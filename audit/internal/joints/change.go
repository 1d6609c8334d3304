package joints

import (
	"fmt"

	"github.com/tenon-runtime/tenon/audit/internal/event"
	"github.com/tenon-runtime/tenon/audit/internal/finding"
	"github.com/tenon-runtime/tenon/audit/internal/state"
)

const (
	// keptSteps is the most that an open task keeps in memory. A longer change is read again when it is needed.
	keptSteps = 16
	// An event lists a change's first paths, up to these bounds.
	listedPaths = 1000
	listedBytes = 128 << 10
)

// steps returns what a change does.
func (j *Judge) steps(c *change) ([]state.Step, bool) {
	if c.steps != nil {
		return c.steps, true
	}
	data, err := j.blobs.Read(c.Change, state.MaxBytes)
	if err != nil {
		return nil, j.need(false, finding.Blob, "the change %.80s %v", string(c.Change), err)
	}
	steps, err := state.ParseChange(data)
	if err != nil {
		return nil, j.need(false, finding.Change, "the blob %s is no change: %v", c.Change, err)
	}
	if len(steps) <= keptSteps {
		c.steps = steps
	}
	return steps, true
}

// prove derives both states of a transition from its proof.
func (j *Judge) prove(to event.Transition, steps []state.Step) {
	proof, err := j.blobs.Read(to.Proof, state.MaxBytes)
	if err != nil {
		j.need(false, finding.Blob, "the proof %.80s %v", string(to.Proof), err)
	} else if before, candidate, err := state.Derive(proof, steps); err != nil {
		j.need(false, finding.Change, "its proof does not fit its change: %v", err)
	} else if before != to.Before || candidate != to.Candidate {
		j.need(false, finding.Change, "it says %s to %s, but its change and proof give %s to %s", to.Before, to.Candidate, before, candidate)
	}
}

func (j *Judge) changeObserved(t *task, d *event.ChangeObserved) {
	c := &change{Transition: d.Transition, seq: j.e.Seq}
	switch done := j.answer.first.Data.(type) {
	case *event.CallCompleted:
		j.need(done.Problem == nil && d.Call == done.Call && d.Action == 0 && d.Before == done.State && d.Before != d.Candidate, finding.Change,
			"it is not a change from the state that its call began with")
	case *event.ActionCompleted:
		j.need(t.last() != nil && t.last().Kind == live && d.Action == done.Action && d.Call == 0 && d.Before == done.Before && d.Candidate == done.After,
			finding.Change, "it does not lie between the states that were read around its live command")
	}
	if a := t.last(); d.Action != 0 && a != nil {
		c.source, c.by = sourceLive, a.by
	} else if t.call != nil {
		c.source, c.by = t.call.source, t.call.by
	}
	t.dropChange()
	t.change = c
	steps, ok := j.steps(c)
	if !ok {
		return
	}
	j.prove(d.Transition, steps)
	j.need(d.Files == len(steps) && lists(d.Paths, steps), finding.Change, "the paths that it lists are not those of its change")
	for _, step := range steps {
		for _, entry := range []state.Entry{step.Before, step.After} {
			sum, size, present := entry.Content()
			if held, ok := j.blobs.Size(sum); present && (!ok || held != size) {
				j.need(false, finding.Blob, "the blob %s, which is a content of %.200q, is missing or damaged", string(event.HashOf(sum)), step.Path)
			}
		}
	}
}

func lists(paths []string, steps []state.Step) bool {
	due, room := 0, listedBytes
	for _, step := range steps[:min(len(steps), listedPaths)] {
		if room -= len(step.Path); room < 0 {
			break
		}
		// JSON has U+FFFD for each byte that is not UTF-8.
		if due == len(paths) || paths[due] != step.Path && paths[due] != string([]rune(step.Path)) {
			return false
		}
		due++
	}
	return due == len(paths)
}

func (j *Judge) changeRebased(t *task, d *event.ChangeRebased) {
	j.follows("rebase")
	landed, hadNone := t.landed(), t.change == nil
	vouched := landed != nil && landed.reconciled != 0
	if hadNone && vouched {
		t.change = &change{Transition: event.Transition{Change: d.Change}, source: sourceLive, by: landed.by}
	}
	c := t.change
	if !j.need(c != nil && d.Change == c.Change, finding.Change, "it is not about the task's change") {
		return
	}
	if c.seq, c.stale, t.acceptance = j.e.Seq, d.Problem != nil, nil; c.stale {
		return
	}
	c.Transition = d.Transition
	if steps, ok := j.steps(c); ok && vouched {
		j.need(d.Before == d.Candidate && (!hadNone || len(steps) == 0), finding.Change, "after a person's word, it may only read the workspace as it is")
	} else if ok {
		j.prove(d.Transition, steps)
	}
}

// outOfScope says which path of a change a grant does not allow.
func (j *Judge) outOfScope(g *event.Effective, c *change) string {
	steps, _ := j.steps(c)
	for _, step := range steps {
		why := j.paths.Refuses(g, step.Path)
		if why == "" && !step.Adds() {
			why = j.paths.RefusesExisting(g, step.Path)
		}
		if why != "" {
			return fmt.Sprintf("the change touches %.200q, which %s", step.Path, why)
		}
	}
	return ""
}

func (j *Judge) scopeResolved(t *task, d *event.ScopeResolved) {
	if !j.need(t.change != nil && d.Change == t.change.Change, finding.Scope, "it is not about the task's change") {
		return
	}
	j.need(!t.change.scoped, finding.Scope, "the change has been held against this grant already")
	if t.change.scoped, t.change.denied = true, d.Denied != nil; d.Denied == nil {
		j.unless(finding.Scope, j.outOfScope(j.grantFor(t), t.change))
	}
}
