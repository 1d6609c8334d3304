// Package feed tells a watcher of the tasks that came to need them, or ended. It does no I/O, and the ledger keeps
// nothing for a watcher: notices follow from the events, and the watcher keeps its cursor.
package feed

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/access"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// The bounds of one page: the notices that it looks at, the tasks that it folds again, and its bytes.
const (
	maxExamined = 500
	maxRefolded = 50
	pageBytes   = 2 << 20
)

// Store is what the ledger has on disk.
type Store interface {
	// Notices returns the first notices that come after an event or after a time, up to a limit.
	Notices(seq protocol.Seq, at time.Time, limit int) ([]state.Notice, error)
	Task(protocol.TaskID) (*state.Task, error)
	// Lines returns the lines of some events.
	Lines([]protocol.Seq) ([][]byte, error)
}

// Question is a request, with what it takes from the ledger's memory. It is safe to use from any goroutine.
type Question struct {
	reader      *record.Actor
	ledger      protocol.Hash
	after, head cursor
	recent      []state.Notice
	held        []*state.Task
}

// Request is a watcher's request, which may have to wait.
type Request struct {
	actor  string
	after  cursor
	begins bool
}

// Read takes a request. An error is a refusal.
func Read(s *state.State, actor string, r protocol.WatchRequest) (Request, error) {
	if r.After == "" {
		return Request{actor, present(s), true}, nil
	}
	after, err := resume(s, r.After)
	return Request{actor: actor, after: after}, err
}

// Due reports whether the request is worth answering now. It is quick, since it is asked after every event.
func (r Request) Due(s *state.State) bool { return r.begins || s.Noticed > r.after.seq }

// Ask returns the request with what it takes from the state.
func (r Request) Ask(s *state.State) Question {
	return Question{s.Actors[r.actor], s.First, r.after, present(s), s.Notices(), slices.Collect(s.AllHeld())}
}

// Page answers a question.
func Page(q Question, store Store) (protocol.Notices, error) {
	candidates, more, err := q.candidates(store)
	if err != nil {
		return protocol.Notices{}, err
	}
	p := page{Question: q, store: store, tasks: map[protocol.TaskID]*state.Task{}}
	for _, t := range q.held {
		p.tasks[t.ID] = t
	}
	reply := protocol.Notices{Notices: []protocol.Notice{}, Ledger: q.ledger}
	for _, n := range candidates {
		if p.refolded == maxRefolded || p.bytes > pageBytes {
			more = true
			break
		}
		notice, err := p.tell(n)
		if err != nil {
			return reply, err
		}
		if notice != nil {
			reply.Notices = append(reply.Notices, *notice)
		}
		reply.After = q.behind(n)
	}
	if reply.More = more; !more {
		reply.After = q.head.encode()
	}
	return reply, nil
}

// candidates returns everyone's next notices, and whether there may be more.
func (q Question) candidates(store Store) (list []state.Notice, more bool, err error) {
	list, err = store.Notices(q.after.seq, q.after.at, maxExamined)
	for _, n := range q.recent {
		stored := len(list) > 0 && n.Seq <= list[len(list)-1].Seq
		if len(list) < maxExamined && q.after.precedes(n) && !stored {
			list = append(list, n)
		}
	}
	// The store may be ahead of the question by now.
	list = slices.DeleteFunc(list, func(n state.Notice) bool { return n.Seq > q.head.seq })
	return list, len(list) == maxExamined, err
}

func (q Question) behind(n state.Notice) protocol.Cursor {
	return cursor{n.Seq, n.Time, q.head.life}.encode()
}

type page struct {
	Question
	store           Store
	tasks           map[protocol.TaskID]*state.Task
	refolded, bytes int
}

// tell returns what the reader is told of a notice, or nil. Who may read a task is judged as things are now.
func (p *page) tell(n state.Notice) (*protocol.Notice, error) {
	now, err := p.task(n.Task)
	if err != nil || !access.CanRead(p.reader, &now.Task) {
		return nil, err
	}
	then, err := p.asOf(now, n.Seq)
	if err != nil {
		return nil, err
	}
	result := view.Task{Task: then}.Result()
	result.Dropped, result.Erased = now.Dropped, now.Stubbed
	needs := view.Needs(p.reader, then, result)
	waits := result.Status == protocol.StatusWaiting || result.Status == protocol.StatusUnresolved
	if waits && !needs {
		return nil, nil
	}
	notice := &protocol.Notice{ID: p.id(n), Time: n.Time, Needs: needs, Result: result, After: p.behind(n)}
	if status := (view.Task{Task: now}).Status(); status != result.Status {
		notice.Now = status
	}
	encoded, err := work.Encode(notice)
	p.bytes += len(encoded)
	return notice, err
}

// id has the time in it, since after a restore another notice can have the same number.
func (p *page) id(n state.Notice) string {
	sum := protocol.HashOf(fmt.Appendf(nil, "%s %s %d %d", p.reader.Name, n.Task, n.Seq, n.Time.UnixMicro()))
	return "msg_" + strings.TrimPrefix(string(sum), "sha256:")[:32]
}

func (p *page) task(id protocol.TaskID) (*state.Task, error) {
	if t := p.tasks[id]; t != nil {
		return t, nil
	}
	t, err := p.store.Task(id)
	if err == nil && t == nil {
		err = fmt.Errorf("the index has a notice of %s, and not the task", id)
	}
	return t, err
}

// asOf returns a task as it was after an event.
func (p *page) asOf(t *state.Task, seq protocol.Seq) (*state.Task, error) {
	if t.Version <= seq {
		return t, nil
	}
	p.refolded++
	end, _ := slices.BinarySearch(t.Events, seq+1)
	lines, err := p.store.Lines(t.Events[:end])
	if err != nil {
		return nil, err
	}
	return state.Refold(lines)
}
