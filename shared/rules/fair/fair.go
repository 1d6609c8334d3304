// Package fair shares a number of slots among actors, and within an actor among workspaces. Only a single writer sees
// all who wait, so the ledger applies this rule. It is not API.
//
// The next slot goes to the actor that holds the fewest, and of equals to the one that has gone longest without taking
// or giving one back. That actor's workspaces are compared in the same way. Within a workspace, what is urgent goes
// first, and then what is oldest. Each step costs the logarithm of the number that wait.
package fair

import (
	"cmp"
	"container/heap"
	"iter"
	"slices"
)

// Place is where a ticket stands in a queue.
type Place struct {
	Actor, Workspace string
	// Since is lower for what is older.
	Since  uint64
	Urgent bool
}

// Ticket waits for a slot, and then holds it.
type Ticket[T any] struct {
	Value T
	node  node[T]
	holds bool
}

// Queue is those who hold one kind of slot, and those who wait for one. The zero Queue is empty.
type Queue[T any] struct {
	// PerWorkspace is the most that an actor's workspace is given at once, or zero for no such limit.
	PerWorkspace int

	root    node[T]
	shares  map[share]*node[T]
	holders []*Ticket[T]
	clock   uint64
}

// share names an actor, or one of its workspaces.
type share struct {
	actor, workspace string
	ofWorkspace      bool
}

// node is the root, an actor, a workspace or a ticket. Each is below the one before.
type node[T any] struct {
	parent *node[T]
	share  share
	ticket *Ticket[T]
	// tickets counts those below it, and held those of them that hold a slot.
	tickets, held int
	urgent        bool
	since         uint64
	// ready holds the nodes directly below that could take a slot. A node that is in its parent's is listed, at index.
	ready  nodes[T]
	listed bool
	index  int
}

// Join has a value wait for a slot.
func (q *Queue[T]) Join(value T, at Place) *Ticket[T] {
	actor := q.shareOf(share{actor: at.Actor}, &q.root)
	workspace := q.shareOf(share{at.Actor, at.Workspace, true}, actor)
	t := &Ticket[T]{Value: value}
	t.node = node[T]{parent: workspace, ticket: t, urgent: at.Urgent, since: at.Since}
	t.node.list()
	q.count(t, 1, 0)
	return t
}

func (q *Queue[T]) shareOf(name share, parent *node[T]) *node[T] {
	if q.shares == nil {
		q.shares = map[share]*node[T]{}
	}
	n := q.shares[name]
	if n == nil {
		q.clock++
		n = &node[T]{parent: parent, share: name, since: q.clock}
		q.shares[name] = n
	}
	return n
}

// Next gives a slot to the ticket whose turn it is. It returns nil if all slots are held, or nobody can take one.
func (q *Queue[T]) Next(slots int) *Ticket[T] {
	if len(q.holders) >= slots || len(q.root.ready) == 0 {
		return nil
	}
	n := &q.root
	for n.ticket == nil {
		n = n.ready[0]
	}
	q.Seat(n.ticket)
	return n.ticket
}

// Seat gives a waiting ticket a slot whether or not one is free, for work that is under way already.
func (q *Queue[T]) Seat(t *Ticket[T]) {
	t.node.unlist()
	t.holds = true
	q.holders = append(q.holders, t)
	q.count(t, 0, 1)
}

// Leave ends a ticket's wait, or frees its slot.
func (q *Queue[T]) Leave(t *Ticket[T]) {
	if t.holds {
		q.holders = slices.DeleteFunc(q.holders, func(other *Ticket[T]) bool { return other == t })
		q.count(t, -1, -1)
	} else {
		t.node.unlist()
		q.count(t, -1, 0)
	}
}

// SetUrgent changes whether a waiting ticket goes ahead of the others of its workspace.
func (t *Ticket[T]) SetUrgent(urgent bool) {
	t.node.urgent = urgent
	t.node.list()
}

// Holders yields those who hold a slot, in the order in which they took it.
func (q *Queue[T]) Holders() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, t := range q.holders {
			if !yield(t.Value) {
				return
			}
		}
	}
}

// count adds to the numbers of a ticket's workspace and actor, and puts each where it now belongs.
func (q *Queue[T]) count(t *Ticket[T], tickets, held int) {
	q.clock++
	for n := t.node.parent; n != &q.root; n = n.parent {
		n.tickets += tickets
		n.held += held
		if held != 0 {
			n.since = q.clock
		}
		full := n.share.ofWorkspace && q.PerWorkspace > 0 && n.held >= q.PerWorkspace
		if len(n.ready) > 0 && !full {
			n.list()
		} else {
			n.unlist()
		}
		if n.tickets == 0 {
			delete(q.shares, n.share)
		}
	}
}

func (n *node[T]) list() {
	if n.listed {
		heap.Fix(&n.parent.ready, n.index)
	} else {
		heap.Push(&n.parent.ready, n)
	}
	n.listed = true
}

func (n *node[T]) unlist() {
	if n.listed {
		heap.Remove(&n.parent.ready, n.index)
	}
	n.listed = false
}

// nodes is a heap, whose first is next in turn.
type nodes[T any] []*node[T]

func (h nodes[T]) Less(i, j int) bool {
	a, b := h[i], h[j]
	if a.urgent != b.urgent {
		return a.urgent
	}
	return cmp.Or(cmp.Compare(a.held, b.held), cmp.Compare(a.since, b.since)) < 0
}

func (h nodes[T]) Len() int { return len(h) }

func (h nodes[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *nodes[T]) Push(v any) {
	n, _ := v.(*node[T])
	n.index = len(*h)
	*h = append(*h, n)
}

func (h *nodes[T]) Pop() any {
	last := len(*h) - 1
	n := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return n
}
