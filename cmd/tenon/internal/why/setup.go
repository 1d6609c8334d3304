package why

import (
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// ofSetup says where the dependencies of a call or a check came from.
func ofSetup(data protocol.Data) (said []statement) {
	steps := func(q Question, what string, runs []protocol.SetupRun) {
		for _, run := range runs {
			said = append(said, say(q, "before %s, the setup step %s, on inputs %s: %s", what, quoted(run.Name), run.Inputs.Short(), display.SetupNote(run))...)
		}
	}
	switch d := data.(type) {
	case *protocol.CallCompleted:
		steps(Observed, "call "+ref(d.Call), d.Setup)
	case *protocol.CheckCompleted:
		steps(Checked, "check "+ref(d.Check), d.Setup)
	}
	return said
}
