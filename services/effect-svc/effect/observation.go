package effect

import (
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// readings is one thing, read before and after. An empty hash is a reading that failed.
type readings struct{ before, after protocol.Hash }

// observe says what several readings show together. One that failed leaves the whole unavailable.
func observe(all ...readings) protocol.Observation {
	seen := protocol.ObservationUnchanged
	for _, r := range all {
		switch {
		case r.before == "" || r.after == "":
			return protocol.ObservationUnavailable
		case r.before != r.after:
			seen = protocol.ObservationChanged
		}
	}
	return seen
}

// observeStep says what became of a known step, given what the workspace holds afterwards. It goes by the step's own
// files, since the user may be editing others. It also returns the files that go against the report.
func observeStep(report protocol.Report, c change.Change, holds func(path string) *change.Entry) (protocol.Observation, []string) {
	var made, unmade []string
	untouched := true
	for _, f := range c {
		found := holds(f.Path)
		untouched = untouched && found.Equal(f.Before)
		if found.Equal(f.After) {
			made = append(made, f.Path)
		} else {
			unmade = append(unmade, f.Path)
		}
	}
	switch {
	case report != protocol.ReportSucceeded && len(made) > 0:
		return protocol.ObservationChanged, made
	case report != protocol.ReportSucceeded:
		return protocol.ObservationUnchanged, nil
	case untouched:
		return protocol.ObservationUnchanged, unmade
	case len(unmade) > 0:
		// Something wrote over the step before it could be seen.
		return protocol.ObservationUnavailable, unmade
	default:
		return protocol.ObservationChanged, nil
	}
}

// conclude derives an action's effect, and says why it is not observed. cause is what went wrong, if anything did.
func conclude(kind protocol.ActionKind, report protocol.Report, seen protocol.Observation, cause *protocol.Problem) (protocol.Effect, *protocol.Problem) {
	effect := record.EffectOf(kind, report, seen)
	switch {
	case effect == protocol.EffectObserved:
		return effect, nil
	case effect == protocol.EffectNone:
		return effect, cause
	case cause != nil:
		return effect, protocol.Problemf(protocol.ReasonEffectUnknown, "%s", cause.Message).On(cause.Paths)
	case kind == protocol.ActionLive:
		return effect, protocol.Problemf(protocol.ReasonEffectUnknown,
			"the command reported success, but Tenon saw nothing change; if its effect lies outside the workspace, observe can read it")
	default:
		return effect, protocol.Problemf(protocol.ReasonEffectUnknown, "the %s reported success, but Tenon did not see it", kind)
	}
}
