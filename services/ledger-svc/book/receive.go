package book

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
	"github.com/tenon-runtime/tenon/shared/work"
)

// Request is a valid request in the form in which it is recorded.
type Request struct {
	Actor string
	Verb  protocol.Verb
	Body  []byte
	// Task is the id or prefix that it names, and Key the idempotency key of a submission.
	Task protocol.TaskID
	Key  string
	// Input is its patch or files. Past [work.MaxInlineBlob] the caller must store it before the request is received.
	Input []byte
}

// NewRequest puts a parsed request in its recorded form. It takes the patch or files out of parsed.
func NewRequest(actor string, verb protocol.Verb, parsed protocol.Request) (Request, error) {
	r := Request{Actor: actor, Verb: verb}
	var proposer *protocol.Proposer
	switch p := parsed.(type) {
	case *protocol.TaskSpec:
		r.Key, proposer = p.Key, &p.Proposer
	case *protocol.CallRequest:
		r.Task, proposer = p.Task, &p.Proposer
	case *protocol.TaskRequest:
		r.Task = p.Task
	case *protocol.AcceptRequest:
		r.Task = p.Task
	case *protocol.RejectRequest:
		r.Task = p.Task
	case *protocol.ReconcileRequest:
		r.Task = p.Task
	case *protocol.ClaimRequest:
		r.Task = p.Task
	case *protocol.CheckRequest:
		r.Task = p.Task
	case *protocol.ActionRequest:
		r.Task = p.Task
	}
	var err error
	if proposer != nil && proposer.Supplied() {
		if r.Input, err = work.Encode(protocol.Proposer{Patch: proposer.Patch, PatchBase64: proposer.PatchBase64, Files: proposer.Files}); err != nil {
			return r, err
		}
		proposer.Patch, proposer.PatchBase64, proposer.Files = "", nil, nil
	}
	if r.Body, err = work.Encode(parsed); err == nil && len(r.Body) > protocol.MaxEventBytes/4 {
		err = &protocol.Invalid{Message: fmt.Sprintf("the request has more than %d bytes besides a patch or files; split it", protocol.MaxEventBytes/4)}
	}
	return r, err
}

// Open records the keys that count from here on: in a new ledger, or in one that has been restored.
func (b *Book) Open(now time.Time, ledgerKey, operatorKey string) {
	kind := protocol.KindLedgerOpened
	if b.Head > 0 {
		kind = protocol.KindLedgerRestored
	}
	b.note(now, &event{kind: kind, actor: string(work.Ledger), data: &protocol.LedgerKeys{LedgerKey: ledgerKey, OperatorKey: operatorKey}})
}

// Receive records a request, which a later [Output] answers. A problem means that nothing was recorded.
func (b *Book) Receive(now time.Time, r Request) (protocol.Seq, *protocol.Problem) {
	if b.inbox.byActor[r.Actor] >= protocol.MaxPendingPerActor {
		return 0, protocol.Problemf(protocol.ReasonOverloaded,
			"%s has %d requests that wait for an answer; send this one again when some are answered", r.Actor, protocol.MaxPendingPerActor)
	}
	var task protocol.TaskID
	var p *protocol.Problem
	if submits(r.Verb) {
		task, p = b.submitted(r)
	} else if r.Task != "" {
		task, p = b.Find(r.Actor, r.Task)
	}
	if p != nil {
		return 0, p
	}
	received := r.event(task)
	b.note(now, received)
	if r.Input != nil && len(r.Input) <= work.MaxInlineBlob {
		b.desk(task).keep(r.Input)
	}
	return received.seq, nil
}

func (r Request) event(task protocol.TaskID) *event {
	data := &protocol.RequestReceived{Verb: r.Verb, Body: r.Body}
	if len(r.Input) > work.MaxInlineBlob {
		data.Input = protocol.HashOf(r.Input)
	} else if r.Input != nil {
		data.Input = work.Attach(data, r.Input)
	}
	return &event{kind: protocol.KindRequestReceived, actor: r.Actor, task: task, data: data}
}

// submitted returns the task that a submission's key stands for, or the id that a new task would get.
func (b *Book) submitted(r Request) (protocol.TaskID, *protocol.Problem) {
	if key := (Key{r.Actor, r.Key}); r.Key != "" {
		if id := b.Keyed(key); id != "" {
			return id, nil
		}
		if id := b.inbox.byKey[key]; id != "" && b.Entry(id) == nil {
			return id, nil
		}
	}
	if b.open[r.Actor] >= protocol.MaxOpenPerActor || b.open[""] >= protocol.MaxOpenTasks {
		return "", protocol.Problemf(protocol.ReasonOverloaded,
			"too many tasks are unfinished (the limits are %d for one actor and %d in all); accept or cancel some, from tenon inbox",
			protocol.MaxOpenPerActor, protocol.MaxOpenTasks)
	}
	for salt := uint64(0); ; salt++ {
		if id := b.newID(salt); b.Entry(id) == nil && b.inbox.byTask[id] == nil {
			return id, nil
		}
	}
}

func (b *Book) newID(salt uint64) protocol.TaskID {
	const digits = "0123456789abcdefghjkmnpqrstvwxyz" // without the letters that pass for digits
	sum := sha256.Sum256(binary.AppendUvarint(binary.AppendUvarint([]byte(b.boot), uint64(b.Head)), salt))
	id := []byte("t-")
	for _, c := range sum[:8] {
		id = append(id, digits[c%32])
	}
	return protocol.TaskID(id)
}

// Deny records a request that is otherwise not recorded, such as a read, together with its refusal.
func (b *Book) Deny(now time.Time, r Request, p *protocol.Problem) *protocol.Refusal {
	refused := &protocol.Refused{Base: protocol.Base{Request: b.Head + 1}, Problem: *p, Verb: r.Verb}
	b.note(now, r.event(""), &event{kind: protocol.KindRequestRefused, actor: r.Actor, cause: b.Head + 1, data: refused})
	return &protocol.Refusal{Problem: *p, Refused: true, Seq: b.Head}
}

// Invalid records a published request that cannot be used, since there is nobody to reply to.
func (b *Book) Invalid(now time.Time, actor string, verb protocol.Verb, p *protocol.Problem) {
	refused := &protocol.Refused{Problem: *p, Verb: verb[:min(len(verb), protocol.MaxName)]}
	refused.Message, refused.Field = p.Message[:min(len(p.Message), protocol.MaxReason)], p.Field[:min(len(p.Field), protocol.MaxPath)]
	b.note(now, &event{kind: protocol.KindRequestInvalid, actor: actor, data: refused})
}

// Ask puts a request that changes nothing to authority-svc. A later [Output] answers it under the name returned.
func (b *Book) Ask(r Request) string {
	b.asked++
	j := &job{
		id: "question:" + b.boot + ":" + strconv.FormatUint(b.asked, 10), to: work.Principal(work.Authority), op: work.OpQuestion,
		request: &record.Request{Actor: r.Actor, Verb: r.Verb, Body: r.Body},
	}
	b.errands[j.id] = j
	b.out.errands = append(b.out.errands, j)
	return j.id
}

// Withdraw gives up on a question.
func (b *Book) Withdraw(question string) { delete(b.errands, question) }

// Submitting returns the actor's submission for a task or a key, if that task has not been created yet.
func (b *Book) Submitting(actor string, ref protocol.TaskRef) *record.Request {
	if ref.Key != "" {
		ref.Task = b.inbox.byKey[Key{actor, ref.Key}]
	}
	if queue := b.inbox.byTask[ref.Task]; len(queue) > 0 && queue[0].Actor == actor && b.Entry(ref.Task) == nil {
		return queue[0]
	}
	return nil
}

// Pending returns a request that has no answer yet, or nil.
func (b *Book) Pending(seq protocol.Seq) *record.Request { return b.inbox.bySeq[seq] }

// Works reports whether a principal is one of an open task's two workers.
func (b *Book) Works(p work.Principal, task protocol.TaskID) bool {
	e := b.entries[task]
	return e != nil && (p == b.worker(work.Effect, e.Task) || p == b.worker(work.Verifier, e.Task))
}
