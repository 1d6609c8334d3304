package book

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
	"github.com/tenon-runtime/tenon/shared/work"
)

// event is a line of the ledger with its data decoded.
type event struct {
	seq, cause protocol.Seq
	time       time.Time
	kind       protocol.Kind
	actor      string
	task       protocol.TaskID
	data       protocol.Data
	encoded    []byte
}

// Line is an admitted event, as it is to be stored.
type Line struct {
	Seq  protocol.Seq
	Task protocol.TaskID
	Kind protocol.Kind
	// Bytes has no newline.
	Bytes []byte
	Data  protocol.Data
	// Joined says that the next line must be stored in the same commit.
	Joined bool
}

// draft is events that are admitted together or not at all. They concern one task at most, of which it has a copy.
type draft struct {
	now    time.Time
	next   protocol.Seq
	before *record.Task
	task   *record.Task
	events []*event
	size   int
}

func (b *Book) draft(now time.Time, t *record.Task) *draft {
	if now = now.UTC().Truncate(time.Microsecond); now.Before(b.Time) {
		now = b.Time // a clock that steps back must not bring an expired grant back
	}
	return &draft{now: now, next: b.Head + 1, before: t, task: fork(t)}
}

// add encodes an event whose data is final, and folds it into the draft's task.
func (d *draft) add(e *event) *protocol.Problem {
	e.seq, e.time = d.next, d.now
	var err error
	if e.encoded, err = work.Encode(e.data); err != nil {
		return notAdmitted("the event cannot be written: %v", err)
	}
	if d.size += len(e.encoded) + 512; d.size > protocol.MaxEventBytes {
		return notAdmitted("the events have more than %d bytes", protocol.MaxEventBytes)
	}
	d.next++
	d.events, d.task = append(d.events, e), fold(d.task, e)
	return nil
}

// write chains a draft's events and makes them the book's state.
func (b *Book) write(d *draft) {
	for i, e := range d.events {
		line := b.encode(e)
		b.advance(e, line)
		b.out.Lines = append(b.out.Lines, Line{e.seq, e.task, e.kind, line, e.data, i < len(d.events)-1})
	}
	b.install(d)
}

// note writes events of the ledger's own, which change no task's facts. Their sizes are bounded by the request limits.
func (b *Book) note(now time.Time, events ...*event) {
	d := b.draft(now, b.task(events[0].task))
	for _, e := range events {
		if p := d.add(e); p != nil {
			panic("book: " + p.Message)
		}
	}
	b.write(d)
}

// encode relies on kinds, actors and task ids being names, which need no escaping.
func (b *Book) encode(e *event) []byte {
	line := append(make([]byte, 0, len(e.encoded)+320), `{"v":`...)
	line = strconv.AppendInt(line, protocol.Format, 10)
	line = strconv.AppendUint(append(line, `,"seq":`...), uint64(e.seq), 10)
	line = hex.AppendEncode(append(line, `,"prev":"`...), b.Last[:])
	line = e.time.AppendFormat(append(line, `","time":"`...), time.RFC3339Nano)
	line = append(append(line, `","kind":"`...), e.kind...)
	line = append(append(line, `","actor":"`...), e.actor...)
	line = append(append(line, `","task":"`...), e.task...)
	line = strconv.AppendUint(append(line, `","cause":`...), uint64(e.cause), 10)
	return append(append(append(line, `,"data":`...), e.encoded...), '}')
}

func (b *Book) advance(e *event, line []byte) {
	b.Head, b.Last, b.Time = e.seq, sha256.Sum256(line), e.time
}

// Replay takes in a stored line, which must continue the chain.
func (b *Book) Replay(line []byte) (Line, error) {
	stored, data, err := Parse(line)
	switch {
	case err != nil:
		return Line{}, fmt.Errorf("event %d: %w", b.Head+1, err)
	case stored.Seq != b.Head+1 || stored.Prev != hex.EncodeToString(b.Last[:]):
		return Line{}, fmt.Errorf("event %d does not continue the chain after event %d", stored.Seq, b.Head)
	}
	e := &event{seq: stored.Seq, cause: stored.Cause, time: stored.Time, kind: stored.Kind, actor: stored.Actor, task: stored.Task, data: data}
	d := b.draft(e.time, b.task(e.task))
	d.events, d.task = []*event{e}, fold(d.task, e)
	b.advance(e, line)
	b.install(d)
	b.out, b.touched = Output{}, set[protocol.TaskID]{}
	return Line{Seq: e.seq, Task: e.task, Kind: e.kind, Bytes: line, Data: data}, nil
}

// Parse decodes a stored line.
func Parse(line []byte) (protocol.Event, protocol.Data, error) {
	var stored protocol.Event
	if err := work.Decode(line, &stored); err != nil {
		return stored, nil, err
	}
	data := protocol.NewData(stored.Kind)
	if data == nil || stored.V != protocol.Format {
		return stored, nil, fmt.Errorf("a newer Tenon wrote it (format %d, kind %.80q); upgrade this one", stored.V, stored.Kind)
	}
	return stored, data, json.Unmarshal(stored.Data, data)
}

// install is the one path by which events, new or replayed, change the book.
func (b *Book) install(d *draft) {
	if d.task != nil {
		b.installTask(d)
	}
	for _, e := range d.events {
		b.foldRegistry(e)
		b.foldInbox(e)
	}
}

func (b *Book) installTask(d *draft) {
	t, old := d.task, d.before
	entry := &Entry{Task: t}
	if old != nil {
		entry.Trail = b.Entry(t.ID).Trail // appended to and never changed, so earlier entries can share it
	} else {
		old = &record.Task{}
		for _, r := range b.inbox.byTask[t.ID] {
			entry.Trail = append(entry.Trail, r.Seq)
		}
		b.countOpen(t, 1)
		b.setKey(t, t.ID)
	}
	for _, e := range d.events {
		entry.Trail = append(entry.Trail, e.seq)
	}
	if old.Ended == nil && t.Ended != nil {
		b.countOpen(t, -1)
		if b.ended[t.Ended.Status]++; t.Ended.Status == protocol.StatusDenied && !t.Ran {
			b.setKey(t, "")
		}
	}
	if t.Pool != old.Pool {
		b.charge(t.Chain, record.Sum(t.Pool.Spent, old.Pool.Spent, -1), record.Sum(t.Pool.Reserved, old.Pool.Reserved, -1))
	}
	b.entries[t.ID] = entry
	b.unsaved.tasks.add(t.ID)
	b.touched.add(t.ID)
}

func (b *Book) setKey(t *record.Task, id protocol.TaskID) {
	if key := (Key{t.Submitter, t.Spec.Key}); key.Key != "" {
		b.keys[key] = id
		b.unsaved.keys.add(key)
	}
}

// charge moves a task's spending into the pool of every directive above it.
func (b *Book) charge(chain []string, spent, reserved protocol.Spend) {
	for _, id := range chain {
		d := *b.directives[id]
		d.Pool = record.Pool{Spent: record.Sum(d.Pool.Spent, spent, 1), Reserved: record.Sum(d.Pool.Reserved, reserved, 1)}
		b.setDirective(&d)
	}
}

// Cited returns the blobs that an event's data names. A change names further ones.
func Cited(data protocol.Data) []protocol.Hash {
	var hashes []protocol.Hash
	switch d := data.(type) {
	case *protocol.RequestReceived:
		hashes = []protocol.Hash{d.Input}
	case *protocol.ContextCompiled:
		hashes = []protocol.Hash{d.Context}
	case *protocol.ModelRequested:
		hashes = []protocol.Hash{d.Body}
	case *protocol.ModelCompleted:
		hashes = []protocol.Hash{d.Reply}
	case *protocol.CallCompleted:
		hashes = []protocol.Hash{d.Output}
	case *protocol.ChangeObserved:
		hashes = []protocol.Hash{d.Change, d.Proof}
	case *protocol.ChangeRebased:
		hashes = []protocol.Hash{d.Change, d.Proof}
	case *protocol.CheckCompleted:
		hashes = []protocol.Hash{d.Output}
	case *protocol.ActionStarted:
		hashes = []protocol.Hash{d.Reading}
	case *protocol.ActionCompleted:
		hashes = []protocol.Hash{d.Reading, d.Output}
	}
	return slices.DeleteFunc(hashes, func(h protocol.Hash) bool { return h == "" })
}
