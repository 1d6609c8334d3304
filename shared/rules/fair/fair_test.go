package fair

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Tickets come and go at random, and each choice is held against a plain search of all that wait.
func TestTheNextIsOfTheActorAndTheWorkspaceThatHoldFewest(t *testing.T) {
	const slots, perWorkspace = 6, 3
	random := rand.New(rand.NewPCG(1, 2))
	q := Queue[Place]{PerWorkspace: perWorkspace}
	var all []*Ticket[Place]
	held := func(actor, workspace string) (n int) {
		for p := range q.Holders() {
			if (actor == "" || p.Actor == actor) && (workspace == "" || p.Workspace == workspace) {
				n++
			}
		}
		return n
	}
	rank := func(p Place) []int {
		age := int(p.Since)
		if p.Urgent {
			age -= 1 << 30
		}
		return []int{held(p.Actor, ""), held(p.Actor, p.Workspace), age}
	}
	for step := range 20_000 {
		if len(all) < 20 && random.IntN(2) == 0 {
			p := Place{Actor: fmt.Sprint(random.IntN(3)), Workspace: fmt.Sprint(random.IntN(2)), Since: uint64(step), Urgent: random.IntN(8) == 0}
			all = append(all, q.Join(p, p))
		} else if len(all) > 0 && random.IntN(2) == 0 {
			i := random.IntN(len(all))
			q.Leave(all[i])
			all = slices.Delete(all, i, i+1)
		}
		ranks := map[*Ticket[Place]][]int{}
		for _, ticket := range all {
			if p := ticket.Value; !ticket.holds && held(p.Actor, p.Workspace) < perWorkspace && held("", "") < slots {
				ranks[ticket] = rank(p)
			}
		}
		next := q.Next(slots)
		if (next == nil) != (len(ranks) == 0) || next != nil && ranks[next] == nil {
			t.Fatalf("step %d: %d could take a slot, and it went to %v", step, len(ranks), next)
		}
		for other, theirs := range ranks {
			shared := 1
			if other.Value.Actor == next.Value.Actor {
				shared++
				if other.Value.Workspace == next.Value.Workspace {
					shared++
				}
			}
			if slices.Compare(theirs[:shared], ranks[next][:shared]) < 0 {
				t.Fatalf("step %d: %+v went ahead of %+v", step, next.Value, other.Value)
			}
		}
	}
	for _, ticket := range all {
		q.Leave(ticket)
	}
	if len(q.shares) > 0 || len(q.root.ready) > 0 {
		t.Errorf("an empty queue keeps %d shares", len(q.shares))
	}
}

func TestEqualsTakeTurnsAtOneSlot(t *testing.T) {
	var q Queue[string]
	for i, name := range []string{"ax", "ax", "ax", "ay", "ay", "bx", "bx"} {
		q.Join(name, Place{Actor: name[:1], Workspace: name[1:], Since: uint64(i)})
	}
	var order []string
	for next := q.Next(1); next != nil; next = q.Next(1) {
		order = append(order, next.Value)
		q.Leave(next)
	}
	if got, want := strings.Join(order, " "), "ax bx ay bx ax ay ax"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
