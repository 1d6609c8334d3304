package state

import (
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// A commit and an undo name what was written, so the reading after a reconciliation must not forget it.
func TestARebaseClearsTheMergeOnlyBeforeItHasLanded(t *testing.T) {
	const merged protocol.Hash = "sha256:merged"
	for outcome, want := range map[protocol.Outcome]protocol.Hash{protocol.OutcomeEffect: merged, protocol.OutcomeNoEffect: ""} {
		apply := record.Action{Reconciled: outcome, Done: &protocol.ActionCompleted{Effect: protocol.EffectUnknown}}
		apply.Kind = protocol.ActionApply
		task := &Task{Task: record.Task{Change: &record.Change{Merged: merged, Scoped: true}, Actions: []record.Action{apply}}}
		fold(task, &Event{Kind: protocol.KindChangeRebased, Data: &protocol.ChangeRebased{}})
		if c := task.Change; c.Merged != want || c.Scoped != (want == merged) {
			t.Errorf("after %s, the merged change is %q, and scoped is %v", outcome, c.Merged, c.Scoped)
		}
	}
}
