package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/blobstore"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/access"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

const (
	// maxReads bounds the reads of the streams and the index that are under way.
	maxReads = 8
	// keyGrace is how long task.wait looks out for a key, which may have been published a moment ago.
	keyGrace = 5 * time.Second
)

// read answers a request that changes nothing. One that is denied is recorded.
func (l *ledger) read(c *call) {
	switch r := c.parsed.(type) {
	case *protocol.TaskRef:
		l.readTask(c, *r)
	case *protocol.TaskListRequest:
		l.listTasks(c, *r)
	case *protocol.ReportRequest:
		l.report(c, *r)
	case *protocol.WatchRequest:
		l.watch(c, *r)
	case *protocol.OutputRequest:
		l.findOutput(c, *r)
	case *protocol.ReceiptRequest:
		l.readReceipt(c, *r)
	case *protocol.LogRequest:
		l.readLog(c, *r)
	case *protocol.BlobRequest:
		l.readBlob(c, *r)
	case *protocol.GCRequest:
		l.serveGC(c, *r)
	case *protocol.BlobListRequest:
		if l.operator(c) {
			l.fetch(c, func(ctx context.Context) (any, error) { return l.blobs.List(ctx, r.After) })
		}
	case *protocol.EraseRequest:
		l.erase(c, *r)
	case *protocol.Empty:
		l.readRegistry(c)
	default:
		l.ask(c)
	}
}

func (l *ledger) findOutput(c *call, r protocol.OutputRequest) {
	pending, err := view.Submitting(l.core.State, c.Actor, protocol.TaskRef{Task: r.Task})
	if l.refuse(c, err) {
		return
	}
	if pending != nil {
		l.hold(topic{task: r.Task}, c.deadline, func(last bool) bool { return l.untilCreated(c, pending.Seq, last) })
	} else if t := l.readable(c, r.Task); t != nil {
		l.readOutput(c, t.ID, r.After)
	}
}

func (l *ledger) untilCreated(c *call, submission protocol.Seq, last bool) bool {
	if !last && l.core.State.Pending.Request(submission) != nil {
		return false
	}
	l.reply(c, protocol.Output{Chunks: []protocol.Chunk{}})
	return true
}

// deny records a problem and replies with it, and reports whether there was one.
func (l *ledger) deny(c *call, p *protocol.Problem) bool {
	if p == nil {
		return false
	}
	if denial, err := l.core.Deny(l.now, c.Request, p); !l.refuse(c, err) {
		l.reply(c, denial)
	}
	return true
}

// operator denies a call unless it is the operator's.
func (l *ledger) operator(c *call) bool { return !l.deny(c, access.OperatorOnly(c.Actor, c.Verb)) }

// readable returns a task that the caller may read, and otherwise refuses the call.
func (l *ledger) readable(c *call, ref protocol.TaskID) *state.Task {
	t, err := view.Find(l.core.State, c.Actor, ref)
	if l.refuse(c, err) || l.deny(c, access.RefuseRead(l.core.State.Actors[c.Actor], &t.Task)) {
		return nil
	}
	return t
}

// fetch replies with what read returns, which runs off the lock once the core's present state is stored.
func (l *ledger) fetch(c *call, read func(context.Context) (any, error)) {
	l.then(func() {
		go func() {
			l.reading <- struct{}{}
			defer func() { <-l.reading }()
			ctx, cancel := context.WithTimeout(l.ctx, protocol.MaxWait/2)
			defer cancel()
			switch reply, err := read(ctx); {
			case errors.Is(err, blobstore.ErrNotFound):
				c.done(encode(refusal(protocol.Problemf(protocol.ReasonNotFound, "hash: there is no such blob").At("hash"))))
			case errors.Is(err, blobstore.ErrDamaged):
				c.done(encode(refusal(protocol.Problemf(protocol.ReasonWorkerError, "%v; restore the latest export, or stop Tenon and use tenon salvage", err))))
			case err != nil:
				c.done(encode(refusal(unavailable(err))))
			case reply != nil:
				c.done(encode(reply))
			}
		}()
	})
}

// readTask finds a task by its id or its key. A wait gives a key that is not known yet a moment to arrive.
func (l *ledger) readTask(c *call, ref protocol.TaskRef) {
	l.hold(topic{}, l.now.Add(keyGrace), func(last bool) bool {
		pending, id, err := l.locate(c.Actor, ref)
		switch {
		case l.refuse(c, err):
		case pending != nil && c.Verb == protocol.VerbTaskWait:
			l.awaitAnswer(c, pending.Seq)
		case pending != nil:
			l.reply(c, l.unanswered(pending.Seq))
		case id != "":
			if t := l.readable(c, id); t != nil {
				l.awaitTask(c, view.Answered{Task: t.ID})
			}
		case c.Verb == protocol.VerbTaskWait && !last:
			return false
		default:
			l.reply(c, l.intake.replyFor(state.Key{Actor: c.Actor, Key: ref.Key}))
		}
		return true
	})
}

// locate returns the submission that would create the task, or else the task's id or prefix, or neither for an unknown key.
func (l *ledger) locate(actor string, ref protocol.TaskRef) (pending *record.Request, id protocol.TaskID, err error) {
	pending, err = view.Submitting(l.core.State, actor, ref)
	if pending != nil || err != nil || ref.Key == "" {
		return pending, ref.Task, err
	}
	id, err = l.core.State.Keyed(state.Key{Actor: actor, Key: ref.Key})
	return nil, id, err
}

func (l *ledger) readLog(c *call, r protocol.LogRequest) {
	if r.Task != "" {
		t := l.readable(c, r.Task)
		if t == nil {
			return
		}
		r.Task = t.ID
	} else if !l.operator(c) {
		return
	}
	limit := cmp.Or(r.Limit, protocol.MaxPage)
	l.hold(topic{task: r.Task}, c.deadline, func(last bool) bool {
		head := l.core.State.Head
		seqs, err := l.eventsAfter(r.Task, r.After, limit)
		if l.refuse(c, err) {
			return true
		}
		if len(seqs) == 0 && r.Wait && !last {
			return false
		}
		l.fetch(c, func(ctx context.Context) (any, error) {
			lines, err := l.history.lines(ctx, seqs)
			if err == nil { // written by hand, since an encoder may respell the lines
				end := len(lines) == len(seqs) && len(seqs) < limit
				c.done(fmt.Appendf(nil, `{"events":[%s],"head":%d,"end":%t}`, bytes.Join(lines, []byte(",")), head, end))
			}
			return nil, err
		})
		return true
	})
}

// eventsAfter returns the positions of a task's next events, or for "" those of the ledger's.
func (l *ledger) eventsAfter(task protocol.TaskID, after protocol.Seq, limit int) ([]protocol.Seq, error) {
	head := l.core.State.Head
	if task == "" {
		return following(after, head, limit), nil
	}
	t, err := l.core.State.Task(task)
	if err != nil || after >= head {
		return nil, err
	}
	from, _ := slices.BinarySearch(t.Events, after+1)
	return t.Events[from:min(from+limit, len(t.Events))], nil
}

func (l *ledger) readBlob(c *call, r protocol.BlobRequest) {
	var t *state.Task
	if c.Actor != protocol.Operator {
		if r.Task == "" {
			l.operator(c)
			return
		}
		if t = l.readable(c, r.Task); t == nil {
			return
		}
	}
	dropped, err := view.Dropped(l.core.State, c.Actor, r.Task)
	if l.refuse(c, err) {
		return
	}
	l.fetch(c, func(ctx context.Context) (any, error) {
		if t != nil {
			if cited, err := l.cites(ctx, t, r.Hash); err != nil {
				return nil, err
			} else if !cited && dropped != nil {
				return dropped, nil // The change that would name it may be gone.
			} else if !cited {
				l.do(func() {
					l.deny(c, protocol.Problemf(protocol.ReasonOutOfScope, "the task %s does not cite that blob", t.ID))
				})
				return nil, nil
			}
		}
		part, err := l.blobPart(ctx, r.Hash, r.Offset)
		if errors.Is(err, blobstore.ErrNotFound) && dropped != nil {
			return dropped, nil
		}
		return part, err
	})
}

func (l *ledger) readRegistry(c *call) {
	s := l.core.State
	switch c.Verb {
	case protocol.VerbLedgerStatus:
		l.reply(c, protocol.LedgerStatus{Actor: c.Actor, Operator: c.Actor == protocol.Operator, Format: protocol.Format, Head: s.Head, Key: s.LedgerKey, Dropped: s.Dropped})
	case protocol.VerbLedgerHealth:
		c.done(encode(l.hub.Health()))
	case protocol.VerbWorkspaceList:
		l.reply(c, view.Workspaces(s, c.Actor))
	case protocol.VerbForgeList:
		l.reply(c, view.Forges(s, c.Actor))
	case protocol.VerbModelList:
		l.reply(c, view.Models(s, c.Actor))
	case protocol.VerbActorList:
		if l.operator(c) {
			l.reply(c, view.Actors(s))
		}
	case protocol.VerbLedgerExport:
		if l.operator(c) {
			l.then(func() { go l.export(c, l.writer.frontier.Clone()) }) // then runs on the writing goroutine
		}
	default:
		l.reply(c, refusal(protocol.Problemf(protocol.ReasonBadRequest, "ledger-svc does not answer %s", c.Verb)))
	}
}

// ask passes a question on to authority-svc.
func (l *ledger) ask(c *call) {
	l.awaitReply(c, l.core.Ask(c.Request), func(reply []byte) { l.then(func() { c.done(reply) }) })
}

// awaitReply hands on the reply to a question, or else refuses the call.
func (l *ledger) awaitReply(c *call, question string, replied func(reply []byte)) {
	l.waiters.add(topic{question: question}, waiter{c.deadline, func(a *view.Answered, _ bool) bool {
		switch {
		case a == nil:
			l.core.Withdraw(question)
			l.reply(c, refusal(unavailable(errors.New("authority-svc has not answered"))))
		case a.Refusal != nil:
			l.reply(c, a.Refusal)
		default:
			replied(a.Reply)
		}
		return true
	}})
}
