package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const (
	keys      = 6
	approvers = 2 // one fewer than the quorum, so that a task stays open to approvals
)

type request struct {
	verb protocol.Verb
	// A submit has a key and one of two bodies. An approval is one approver's, of one of the waiting tasks.
	key, body, approver int
}

// books is what a ledger that did one thing at a time would know of a directive.
type books struct {
	revoked  bool
	bodies   [keys]int
	approved [keys][approvers]bool
}

// answer is the specification: what such a ledger says to a request.
func (b books) answer(r request) (string, books) {
	switch submit := r.verb == protocol.VerbTaskSubmit; {
	case submit && b.bodies[r.key] == r.body:
		return "replayed", b
	case submit && b.bodies[r.key] != 0:
		return string(protocol.ReasonKeyReused), b
	case b.revoked:
		return string(protocol.ReasonRevoked), b
	case submit:
		b.bodies[r.key] = r.body
	case r.verb == protocol.VerbDirectiveRevoke:
		b.revoked = true
	case b.approved[r.key][r.approver]:
		return string(protocol.ReasonDuplicateApproval), b
	default:
		b.approved[r.key][r.approver] = true
	}
	return "done", b
}

func specification() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return books{} },
		Step: func(state, input, output any) (bool, any) {
			before := state.(books)
			want, next := before.answer(input.(request))
			// A task that the revocation ended before anything ran gives its key back.
			return output == want || before.revoked && output == string(protocol.ReasonRevoked), next
		},
	}
}

// round is a directive, with tasks that wait for approvals, and the history of what was asked of it.
type round struct {
	id         string
	owner, bot *client.Client
	approvers  [approvers]*client.Client
	waiting    [keys]protocol.Result

	began   time.Time
	mu      sync.Mutex
	history []porcupine.Operation
}

func (r *round) spec(key string, body int) protocol.TaskSpec {
	spec := protocol.TaskSpec{Key: r.id + key, Directive: r.id, Workspace: "w"}
	spec.Files = map[string]string{"f": fmt.Sprint(body)}
	return spec
}

func (r *round) open(t *testing.T) {
	_, err := r.owner.Delegate(t.Context(), protocol.DirectiveSpec{ID: r.id, Holder: "bot", Grant: protocol.Grant{
		Accept: []string{"approver0", "approver1", protocol.Operator}, Quorum: approvers + 1, Checks: []protocol.Check{{File: "f"}},
	}})
	harness.Must(t, err)
	for i := range r.waiting {
		r.waiting[i], err = r.bot.Run(t.Context(), r.spec(fmt.Sprint("waiting", i), 0))
		if harness.Must(t, err); r.waiting[i].Reason != protocol.ReasonApprovalNeeded {
			t.Fatalf("got %+v", r.waiting[i])
		}
	}
	r.began = time.Now()
}

func (r *round) ask(t *testing.T, q request) {
	var result protocol.Result
	var err error
	call := time.Since(r.began)
	switch q.verb {
	case protocol.VerbTaskSubmit:
		result, err = r.bot.Submit(t.Context(), r.spec(fmt.Sprint("new", q.key), q.body))
	case protocol.VerbTaskAccept:
		_, err = r.approvers[q.approver].Approve(t.Context(), r.waiting[q.key].Task, r.waiting[q.key].Change)
	default:
		_, err = r.owner.Revoke(t.Context(), r.id, "enough")
	}
	back, said := time.Since(r.began), "done"
	switch refusal, refused := errors.AsType[*protocol.Refusal](err); {
	case refused && refusal.Reason == protocol.ReasonTaskFinished: // Only the revocation finishes a task here.
		said = string(protocol.ReasonRevoked)
	case refused:
		said = string(refusal.Reason)
	case err != nil:
		t.Error(err)
	case result.Replayed:
		said = "replayed"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, porcupine.Operation{Input: q, Call: int64(call), Output: said, Return: int64(back)})
}

func (r *round) race(t *testing.T, number uint64) {
	var callers sync.WaitGroup
	for caller := range uint64(6) {
		random := rand.New(rand.NewPCG(number, caller))
		callers.Go(func() {
			for i := range uint64(8) {
				switch {
				case caller == 0 && i == number%6:
					r.ask(t, request{verb: protocol.VerbDirectiveRevoke})
				case random.IntN(2) == 0:
					r.ask(t, request{verb: protocol.VerbTaskSubmit, key: random.IntN(keys), body: 1 + random.IntN(2)})
				default:
					r.ask(t, request{verb: protocol.VerbTaskAccept, key: random.IntN(keys), approver: random.IntN(approvers)})
				}
			}
		})
	}
	callers.Wait()
}

func TestSubmitApproveAndRevokeAreLinearizable(t *testing.T) {
	t.Parallel()
	s := harness.Split(t)
	s.Workspace("w", map[string]string{"readme": "\n"})
	connect := func(name string) *client.Client {
		s.AddActor(name)
		return s.Client(name)
	}
	owner, bot, others := s.Client(protocol.Operator), connect("bot"), [approvers]*client.Client{connect("approver0"), connect("approver1")}
	said := map[any]int{}
	for number := range uint64(12) {
		r := &round{id: fmt.Sprint("d", number), owner: owner, bot: bot, approvers: others}
		r.open(t)
		r.race(t, number)
		if !porcupine.CheckOperations(specification(), r.history) {
			t.Fatalf("no order of these requests explains their answers: %+v", r.history)
		}
		for _, op := range r.history {
			said[op.Output]++
		}
	}
	if t.Log(said); len(said) != 5 {
		t.Error("some answer never came up")
	}
}
