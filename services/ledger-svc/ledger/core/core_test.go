package core_test

import (
	"errors"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/admit"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/core"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

var errDisk = errors.New("the disk failed")

// failing is an empty archive, one of whose reads fails.
type failing string

func (f failing) of(read string) error {
	if string(f) == read {
		return errDisk
	}
	return nil
}

func (f failing) Task(protocol.TaskID) (*state.Task, error)  { return nil, f.of("task") }
func (f failing) Key(state.Key) (protocol.TaskID, error)     { return "", f.of("key") }
func (f failing) Prefixed(string) ([]protocol.TaskID, error) { return nil, f.of("prefix") }

func TestAFailedReadOfTheArchiveIsAnErrorAndRecordsNothing(t *testing.T) {
	now := time.Unix(1e9, 0)
	receive := func(r admit.Request) func(*core.Core) error {
		return func(c *core.Core) error {
			r.Actor, r.Body = protocol.Operator, []byte("{}")
			_, err := c.Receive(now, r)
			return err
		}
	}
	answer := func(c *core.Core) error {
		cancelled := work.Proposal{Kind: protocol.KindTaskCancelled, Data: &protocol.TaskCancelled{}}
		_, err := c.Answer(now, admit.Answer{From: work.Principal(work.Scheduler), Answer: work.Answer{Task: "t-old", Events: []work.Proposal{cancelled}}})
		return err
	}
	for name, c := range map[string]struct {
		archive failing
		do      func(*core.Core) error
	}{
		"a key that may have run":   {"key", receive(admit.Request{Verb: protocol.VerbTaskRun, Key: "nightly"})},
		"an id that may be taken":   {"task", receive(admit.Request{Verb: protocol.VerbTaskRun})},
		"a task by its id":          {"task", receive(admit.Request{Verb: protocol.VerbTaskUndo, Task: "t-old"})},
		"a task by a prefix":        {"prefix", receive(admit.Request{Verb: protocol.VerbTaskUndo, Task: "t-o"})},
		"an answer about that task": {"task", answer},
	} {
		ledger := core.New(state.New(state.Saved{}, c.archive), "boot")
		if err := ledger.Open(now, "ledger", "operator"); err != nil {
			t.Fatal(err)
		}
		if err := c.do(ledger); !errors.Is(err, errDisk) || ledger.State.Head != 1 {
			t.Errorf("%s: got %v, with %d events", name, err, ledger.State.Head)
		}
	}
}
