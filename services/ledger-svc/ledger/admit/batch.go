package admit

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/batch"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Batch is a valid batch, with each task in the form in which it is recorded.
type Batch struct {
	Actor     string
	Directive protocol.DirectiveSpec
	// Members are in the order of the request. Order lists their positions, each after those that it builds on.
	Members []Member
	Order   []int
}

// Member is a task of a batch. Its Spec is without its patch or files.
type Member struct {
	batch.Task
	Request Request

	input, fingerprint protocol.Hash
}

// NewBatch expands a parsed batch. The error is a *protocol.Invalid.
func NewBatch(actor string, spec protocol.BatchSpec) (*Batch, error) {
	expanded, err := batch.Expand(actor, spec)
	if err != nil {
		return nil, err
	}
	b := &Batch{Actor: actor, Directive: expanded.Directive, Order: expanded.Order}
	for _, t := range expanded.Tasks {
		m := Member{Task: t}
		if m.Request, err = NewRequest(actor, protocol.VerbTaskSubmit, &m.Spec); err != nil {
			return nil, err
		}
		if m.Request.Input != nil {
			m.input = protocol.HashOf(m.Request.Input)
		}
		m.Request.InBatch, m.fingerprint = true, record.Fingerprint(m.Spec, m.input)
		b.Members = append(b.Members, m)
	}
	return b, nil
}

func (m *Member) key() state.Key { return state.Key{Actor: m.Request.Actor, Key: m.Spec.Key} }

// Question returns what authority-svc is asked about a batch.
func (b *Batch) Question(s *state.State) (*record.Request, error) {
	trial := batch.Trial{Directive: b.Directive}
	for _, m := range b.Members {
		known, err := keyed(s, m.key())
		if err != nil {
			return nil, err
		}
		if known == "" {
			trial.Tasks = append(trial.Tasks, batch.Tried{Entry: m.Entry, Spec: m.Spec, Input: m.input})
		}
	}
	body, err := work.Encode(trial)
	return &record.Request{Actor: b.Actor, Verb: protocol.VerbBatchSubmit, Body: body}, err
}

// Outline is what the record keeps of a batch that is denied. The whole could be larger than an event.
func (b *Batch) Outline() (Request, error) {
	spec := protocol.BatchSpec{ID: b.Directive.ID, Jobs: b.Directive.Jobs}
	spec.Directive, spec.Budget = b.Directive.Parent, b.Directive.Budget
	return NewRequest(b.Actor, protocol.VerbBatchSubmit, &spec)
}

// Additions is what a batch adds to the record.
type Additions struct {
	// Requests are to be received in this order, and none of them can be refused.
	Requests []Request
	// Known holds, for each member, the task that its key stands for already, or "".
	Known []protocol.TaskID
}

// ReceiveBatch returns what to record of a batch that authority-svc would let pass under a parent. The error is a
// *protocol.Problem if the batch is refused, and otherwise the archive's.
func ReceiveBatch(l Ledger, b *Batch, parent string) (adds Additions, err error) {
	if adds.Requests, err = b.opening(l.State, parent); err != nil {
		return adds, err
	}
	adds.Known = make([]protocol.TaskID, len(b.Members))
	fresh := map[string]bool{}
	for _, position := range b.Order {
		m := &b.Members[position]
		known, wanted, err := m.inRecord(l.State)
		if wanted && err == nil {
			err = m.receivable(l, fresh)
		}
		if p, refused := errors.AsType[*protocol.Problem](err); refused {
			return adds, batch.Blame(m.Entry, *p)
		} else if err != nil {
			return adds, err
		}
		if wanted {
			adds.Requests = append(adds.Requests, m.Request)
		}
		if adds.Known[position] = known; known == "" {
			fresh[m.Spec.Key] = true
		}
	}
	return adds, roomFor(l.State, b.Actor, len(fresh))
}

// opening returns the request that opens a batch's directive, unless the record has that already.
func (b *Batch) opening(s *state.State, parent string) ([]Request, error) {
	spec := b.Directive
	spec.Parent = cmp.Or(spec.Parent, parent)
	if old, found := statedAs(s, spec.ID); found {
		spec.Holder, spec.Objective = b.Actor, old.Objective
		if field := record.Differing(old, spec); field != "" {
			return nil, changedDirective(spec.ID, field)
		}
		return nil, nil
	}
	stated := &protocol.DirectiveStated{Directive: spec}
	stated.Directive.Holder = b.Actor
	if p := admitDirective(s, &state.Event{Kind: protocol.KindDirectiveOpened}, stated); p != nil {
		return nil, p
	}
	r, err := NewRequest(b.Actor, protocol.VerbDirectiveOpen, &spec)
	r.InBatch = true
	return []Request{r}, err
}

// statedAs returns the directive of an id, or the one that a pending request would open.
func statedAs(s *state.State, id string) (spec protocol.DirectiveSpec, found bool) {
	if d := s.Directives[id]; d != nil {
		return d.Spec, true
	}
	for _, r := range s.Pending.All() {
		if r.Verb == protocol.VerbDirectiveOpen && state.NamesIn(r.Body).ID == id {
			_ = work.Decode(r.Body, &spec) // the ledger wrote it
			spec.Holder = cmp.Or(spec.Holder, r.Actor)
			return spec, true
		}
	}
	return spec, false
}

func changedDirective(id, field string) *protocol.Problem {
	if field == "parent" {
		field = "directive"
	}
	return inUse(field, "%s: the batch %s is recorded with another; keep what tenon directive show %[2]s has, supersede that, or use a new id", field, id)
}

// receivable says why [Receive] would refuse a member, once the tasks with these keys had been recorded before it.
func (m *Member) receivable(l Ledger, earlier map[string]bool) error {
	r := m.Request
	r.After = slices.DeleteFunc(slices.Clone(r.After), func(key string) bool { return earlier[key] })
	_, err := Receive(l, &r)
	return err
}

// inRecord returns the task that a member's key stands for, if any, and whether the member is to be recorded.
func (m *Member) inRecord(s *state.State) (known protocol.TaskID, wanted bool, err error) {
	if known, err = keyed(s, m.key()); known == "" || err != nil {
		return "", true, err
	}
	t, err := s.Task(known)
	if err != nil {
		return "", false, err
	}
	pending := s.Pending.About(known)
	if t == nil {
		var old protocol.TaskSpec
		_ = work.Decode(pending[0].Body, &old) // the ledger wrote it
		return known, false, m.differs(old, record.Fingerprint(old, pending[0].Input))
	}
	// A repeat is recorded only to hand the sender's shell to a task that may still need it.
	wanted = m.Spec.Shell != "" && t.Ended == nil && len(pending) == 0
	return known, wanted, m.differs(protocol.TaskSpec(t.Spec), t.Fingerprint)
}

func (m *Member) differs(old protocol.TaskSpec, fingerprint protocol.Hash) error {
	if fingerprint == m.fingerprint {
		return nil
	}
	old.Shell = m.Spec.Shell
	field := record.Differing(old, m.Spec)
	return protocol.Problemf(protocol.ReasonKeyReused,
		"the key %q already stands for a task that differs in %s; put it back as it was, or give it a new key",
		m.Spec.Key, cmp.Or(field, "its patch or files")).At(field)
}

// roomFor refuses more tasks than may be unfinished. Any pending request may yet become one.
func roomFor(s *state.State, actor string, tasks int) error {
	own, all := s.Unfinished(actor)
	room := min(protocol.MaxOpenPerActor-own-s.Pending.From(actor), protocol.MaxOpenTasks-all-s.Pending.Len())
	if tasks == 0 || tasks <= room {
		return nil
	}
	return protocol.Problemf(protocol.ReasonOverloaded,
		"the batch has %d new tasks, and there is room for %d more that are unfinished; accept or cancel some, from tenon inbox", tasks, max(room, 0))
}
