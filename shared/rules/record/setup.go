package record

import (
	"encoding/json"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// SetupSeconds returns how long some steps ran.
func SetupSeconds(runs []protocol.SetupRun) (seconds float64) {
	for _, run := range runs {
		seconds += run.Seconds
	}
	return seconds
}

// NoteSetup adds runs to the latest ones. That a step's outputs were used again is no news.
func (t *Task) NoteSetup(runs []protocol.SetupRun) {
	for _, run := range runs {
		known := slices.ContainsFunc(t.Setup, func(old protocol.SetupRun) bool {
			return old.Inputs == run.Inputs && old.Outcome != protocol.SetupFailed
		})
		if !known || run.Seconds > 0 {
			t.Setup = append(slices.Clip(t.Setup), run)
		}
	}
	t.Setup = t.Setup[max(0, len(t.Setup)-protocol.MaxSetupSteps):]
}

// Behind lists the user's own deps that the task's change, which has landed, leaves out of date.
func (t *Task) Behind() (paths []string) {
	for _, run := range t.Runs {
		if run.Verdict() == protocol.VerdictPass && t.Landed() != nil {
			paths = append(paths, run.Done.Outdated...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// steps returns each step of the task's setup as a text that is equal for equal steps.
func (t *Task) steps() (texts []string) {
	for _, step := range t.Spec.Setup {
		text, _ := json.Marshal(step) // it was read from JSON
		texts = append(texts, string(text))
	}
	return texts
}
