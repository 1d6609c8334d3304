// Package turns tests how slots, jobs and seconds are shared, and that one actor's load does not stall another's.
package turns

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// fourSlots gives the verifier its fewest slots, whatever the machine.
var fourSlots = harness.Env("GOMAXPROCS=2")

// stack has the workspaces busy and other, and gates at which commands wait until the test opens them.
type stack struct {
	*harness.Stack
	t     *testing.T
	owner *client.Client
	gates string
}

func newStack(t *testing.T, s *harness.Stack) *stack {
	s.AddActor("reviewer")
	s.Workspace("busy", map[string]string{"keep": "x"})
	s.Workspace("other", map[string]string{"keep": "x"})
	return &stack{Stack: s, t: t, owner: s.Client("owner"), gates: harness.TempDir(t)}
}

// gate returns a shell command that says it has begun, and then waits until that gate or all are open.
func (s *stack) gate(name any) string {
	return fmt.Sprintf("echo begun; until [ -e %s -o -e %s ]; do sleep 0.1; done", filepath.Join(s.gates, fmt.Sprint(name)), filepath.Join(s.gates, "all"))
}

func (s *stack) open(name any) {
	harness.WriteFiles(s.t, s.gates, map[string]string{fmt.Sprint(name): ""})
}

func checked(workspace, check string) protocol.TaskSpec {
	spec := protocol.TaskSpec{Workspace: workspace, Proposer: protocol.Proposer{Files: map[string]string{"new": "x"}}}
	spec.Checks = []protocol.Check{{Run: check}}
	return spec
}

func agent(directive, workspace, script string) protocol.TaskSpec {
	return protocol.TaskSpec{Directive: directive, Workspace: workspace, Proposer: protocol.Proposer{Agent: []string{"sh", "-c", script}}}
}

func (s *stack) submit(spec protocol.TaskSpec) protocol.TaskID {
	s.t.Helper()
	if spec.Directive == "" {
		spec.Directive = protocol.RootDirective
	}
	spec.Read, spec.Accept = []string{s.gates}, []string{"reviewer"}
	result, err := s.owner.Submit(s.t.Context(), spec)
	harness.Must(s.t, err)
	return result.Task
}

// directive opens one whose tasks may read the gates.
func (s *stack) directive(id, more string, flags ...string) {
	s.t.Helper()
	s.Tenon("", append([]string{"directive", "open", s.directiveFile(id, more)}, flags...)...).Want(0)
}

func (s *stack) directiveFile(id, more string) string {
	name := id + ".yaml"
	harness.WriteFiles(s.t, s.gates, map[string]string{name: fmt.Sprintf("id: %s\nparent: root\nread: [%s]\naccept: [reviewer]\n%s\n", id, s.gates, more)})
	return filepath.Join(s.gates, name)
}

func (s *stack) get(task protocol.TaskID) protocol.Result {
	s.t.Helper()
	result, err := s.owner.Get(s.t.Context(), task)
	harness.Must(s.t, err)
	return result
}

func (s *stack) want(task protocol.TaskID, reason protocol.Reason) protocol.Result {
	s.t.Helper()
	result, err := s.owner.Wait(s.t.Context(), task)
	harness.Must(s.t, err)
	if result.Reason != reason {
		s.t.Fatalf("%s is %s (%s), and not %s: %s", task, result.Status, result.Reason, reason, result.Message)
	}
	return result
}

func (s *stack) queued(task protocol.TaskID) (result protocol.Result) {
	s.t.Helper()
	harness.Eventually(s.t, string(task)+" is queued", func() bool {
		result = s.get(task)
		return result.Queued != nil || result.Status != protocol.StatusRunning
	})
	if result.Queued == nil {
		s.t.Fatalf("%s is %s, and was never queued: %s", task, result.Status, result.Message)
	}
	return result
}

// begun waits until a task's command has come to its gate.
func (s *stack) begun(task protocol.TaskID) {
	s.t.Helper()
	var out protocol.Output
	harness.Eventually(s.t, string(task)+" has begun", func() bool {
		harness.Must(s.t, s.owner.Do(s.t.Context(), protocol.VerbTaskOutput, protocol.OutputRequest{Task: task}, &out))
		return len(out.Chunks) > 0 || out.Settled
	})
	if out.Settled {
		s.t.Fatalf("%s has come to rest: %s", task, s.get(task).Message)
	}
}
