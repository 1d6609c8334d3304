package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/blobstore"
	"github.com/tenon-runtime/tenon/services/ledger-svc/book"
	"github.com/tenon-runtime/tenon/shared/protocol"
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
	case *protocol.OutputRequest:
		if pending := l.book.Submitting(c.Actor, protocol.TaskRef{Task: r.Task}); pending != nil {
			l.hold(topic{task: r.Task}, c.deadline, func(last bool) bool { return l.untilCreated(c, pending.Seq, last) })
		} else if e := l.visible(c, r.Task); e != nil {
			l.readOutput(c, e.Task.ID, r.After)
		}
	case *protocol.LogRequest:
		l.readLog(c, *r)
	case *protocol.BlobRequest:
		l.readBlob(c, *r)
	case *protocol.BlobListRequest:
		if l.operator(c) {
			l.fetch(c, func(ctx context.Context) (any, error) { return l.blobs.List(ctx, r.After) })
		}
	case *protocol.Empty:
		l.readRegistry(c)
	default:
		l.ask(c)
	}
}

func (l *ledger) untilCreated(c *call, submission protocol.Seq, last bool) bool {
	if !last && l.book.Pending(submission) != nil {
		return false
	}
	l.reply(c, protocol.Output{Chunks: []protocol.Chunk{}})
	return true
}

func (l *ledger) deny(c *call, p *protocol.Problem) { l.reply(c, l.book.Deny(l.now, c.Request, p)) }

// operator denies a call unless it is the operator's.
func (l *ledger) operator(c *call) bool {
	if c.Actor != protocol.Operator {
		l.deny(c, protocol.Problemf(protocol.ReasonNotOperator, "only the operator may send %s like that; name one of your tasks, or ask them", c.Verb))
	}
	return c.Actor == protocol.Operator
}

// visible returns a task that the caller may read, and otherwise refuses the call.
func (l *ledger) visible(c *call, ref protocol.TaskID) *book.Entry {
	id, p := l.book.Find(c.Actor, ref)
	if p != nil {
		l.reply(c, refusal(p))
		return nil
	}
	e := l.book.Entry(id)
	if sight := l.book.Sight(c.Actor); !sight.Sees(e.Task) {
		l.deny(c, sight.Blind(e.Task))
		return nil
	}
	return e
}

// fetch replies with what read returns, which runs off the lock once the book's present state is stored.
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
				c.done(encode(refusal(protocol.Problemf(protocol.ReasonWorkerError, "%v; restore the latest export", err))))
			case err != nil:
				c.done(encode(refusal(unavailable(err))))
			case reply != nil:
				c.done(encode(reply))
			}
		}()
	})
}

func (l *ledger) readTask(c *call, ref protocol.TaskRef) {
	known := func() bool {
		return ref.Key == "" || l.book.Keyed(book.Key{Actor: c.Actor, Key: ref.Key}) != "" || l.book.Submitting(c.Actor, ref) != nil
	}
	if c.Verb == protocol.VerbTaskWait && !known() {
		l.hold(topic{}, l.now.Add(keyGrace), func(last bool) bool {
			if last || known() {
				l.findTask(c, ref)
			}
			return last || known()
		})
		return
	}
	l.findTask(c, ref)
}

func (l *ledger) findTask(c *call, ref protocol.TaskRef) {
	if pending := l.book.Submitting(c.Actor, ref); pending != nil && c.Verb == protocol.VerbTaskWait {
		l.awaitAnswer(c, pending.Seq)
		return
	} else if pending != nil {
		l.reply(c, l.unanswered(pending.Seq))
		return
	}
	if ref.Key != "" {
		if ref.Task = l.book.Keyed(book.Key{Actor: c.Actor, Key: ref.Key}); ref.Task == "" {
			l.reply(c, refusal(protocol.Problemf(protocol.ReasonNotFound,
				"key: no task of %s has the key %q; a request that was invalid or denied leaves its key unused, and shows in tenon log", c.Actor, ref.Key).At("key")))
			return
		}
	}
	if e := l.visible(c, ref.Task); e != nil {
		l.awaitTask(c, book.Answered{Task: e.Task.ID})
	}
}

func (l *ledger) readLog(c *call, r protocol.LogRequest) {
	if r.Task != "" {
		e := l.visible(c, r.Task)
		if e == nil {
			return
		}
		r.Task = e.Task.ID
	} else if !l.operator(c) {
		return
	}
	limit := cmp.Or(r.Limit, protocol.MaxPage)
	l.hold(topic{task: r.Task}, c.deadline, func(last bool) bool {
		head := l.book.Head
		var seqs []protocol.Seq
		if r.Task == "" {
			seqs = following(r.After, head, limit)
		} else if trail := l.book.Entry(r.Task).Trail; r.After < head {
			from, _ := slices.BinarySearch(trail, r.After+1)
			seqs = trail[from:min(from+limit, len(trail))]
		}
		if len(seqs) == 0 && r.Wait && !last {
			return false
		}
		l.fetch(c, func(ctx context.Context) (any, error) {
			lines, err := l.history.lines(ctx, seqs)
			if err == nil { // written by hand, since an encoder may respell the lines
				c.done(fmt.Appendf(nil, `{"events":[%s],"head":%d}`, bytes.Join(lines, []byte(",")), head))
			}
			return nil, err
		})
		return true
	})
}

func (l *ledger) readBlob(c *call, r protocol.BlobRequest) {
	var e *book.Entry
	if c.Actor != protocol.Operator {
		if r.Task == "" {
			l.operator(c)
			return
		}
		if e = l.visible(c, r.Task); e == nil {
			return
		}
	}
	l.fetch(c, func(ctx context.Context) (any, error) {
		if e != nil {
			if cited, err := l.cites(ctx, e, r.Hash); err != nil {
				return nil, err
			} else if !cited {
				l.do(func() {
					l.deny(c, protocol.Problemf(protocol.ReasonOutOfScope, "the task %s does not cite that blob", e.Task.ID))
				})
				return nil, nil
			}
		}
		return l.blobPart(ctx, r.Hash, r.Offset)
	})
}

func (l *ledger) readRegistry(c *call) {
	b := l.book
	switch c.Verb {
	case protocol.VerbLedgerStatus:
		l.reply(c, protocol.LedgerStatus{Actor: c.Actor, Operator: c.Actor == protocol.Operator, Format: protocol.Format, Head: b.Head})
	case protocol.VerbWorkspaceList:
		list := protocol.WorkspaceList{Workspaces: []protocol.Workspace{}}
		for _, name := range b.Granted(c.Actor, slices.Sorted(maps.Keys(b.Workspaces)), func(g protocol.Grant) []string { return g.Workspaces }) {
			list.Workspaces = append(list.Workspaces, b.Workspaces[name])
		}
		l.reply(c, list)
	case protocol.VerbModelList:
		list := protocol.ModelList{Models: []protocol.Model{}}
		for _, name := range b.Granted(c.Actor, slices.Sorted(maps.Keys(b.Models)), func(g protocol.Grant) []string { return g.Models }) {
			list.Models = append(list.Models, b.Models[name])
		}
		l.reply(c, list)
	case protocol.VerbActorList:
		if l.operator(c) {
			var list protocol.ActorList
			for _, name := range slices.Sorted(maps.Keys(b.Actors)) {
				list.Actors = append(list.Actors, b.Actors[name].Actor)
			}
			l.reply(c, list)
		}
	default:
		if l.operator(c) {
			l.then(func() { go l.export(c, l.writer.frontier.Clone()) }) // then runs on the writing goroutine
		}
	}
}

// ask passes a question on to authority-svc.
func (l *ledger) ask(c *call) {
	question := l.book.Ask(c.Request)
	l.waiters.add(topic{question: question}, waiter{c.deadline, func(a *book.Answered, _ bool) bool {
		switch {
		case a == nil:
			l.book.Withdraw(question)
			l.reply(c, refusal(unavailable(errors.New("authority-svc has not answered"))))
		case a.Refusal != nil:
			l.reply(c, a.Refusal)
		default:
			l.then(func() { c.done(a.Reply) })
		}
		return true
	}})
}
