package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/stub"
)

// Erasures is what the ledger knows of erasures that are under way.
type Erasures struct {
	// Unfinished lists those that some store or worker has yet to do its part of.
	Unfinished []Erasure `json:"unfinished,omitempty"`
	// Unpinned holds, during a replay, each task's stubs whose erasure is still to come.
	Unpinned map[protocol.TaskID]stub.Pin `json:"unpinned,omitempty"`
}

// Erasure is one task.erased.
type Erasure struct {
	Task protocol.TaskID `json:"task"`
	Seq  protocol.Seq    `json:"seq"`
	Pin  stub.Pin        `json:"pin"`
	// Stubbed says that the stream has the stubs in place of the events.
	Stubbed bool `json:"stubbed,omitempty"`
}

// Of returns a task's unfinished erasure, or nil.
func (x Erasures) Of(task protocol.TaskID) *Erasure {
	if i := slices.IndexFunc(x.Unfinished, func(e Erasure) bool { return e.Task == task }); i >= 0 {
		return &x.Unfinished[i]
	}
	return nil
}

// Unstubbed returns those for which the stream has yet to be rewritten.
func (x Erasures) Unstubbed() []Erasure {
	return slices.DeleteFunc(slices.Clone(x.Unfinished), func(e Erasure) bool { return e.Stubbed })
}

// Unexplained refuses stubs that no erasure pins. No hash vouches for those.
func (x Erasures) Unexplained() error {
	for _, task := range slices.Sorted(maps.Keys(x.Unpinned)) {
		return fmt.Errorf("events of %q are stubs, and their erasure is not recorded", task)
	}
	return nil
}

func (x Erasures) clone() Erasures {
	return Erasures{slices.Clone(x.Unfinished), maps.Clone(x.Unpinned)}
}

// replay holds a stored line against the stubs before it.
func (x *Erasures) replay(e *Event, line []byte) error {
	pin, stubbed := x.Unpinned[e.Task]
	if d, ok := e.Data.(*protocol.TaskErased); ok && stubbed {
		if pin != (stub.Pin{Stubs: d.Stubs, Hash: d.Pin}) {
			return fmt.Errorf("the stubs of %s are not those that event %d pins", e.Task, e.Seq)
		}
		e.stubbed = true
	}
	if stub.Is(line) {
		if !stub.Erasable(e.Kind, e.Data) {
			return fmt.Errorf("event %d records an erasure, and is a stub", e.Seq)
		}
		if x.Unpinned == nil {
			x.Unpinned = map[protocol.TaskID]stub.Pin{}
		}
		x.Unpinned[e.Task] = pin.With(line)
	}
	return nil
}

func (x *Erasures) fold(e *Event) {
	switch d := e.Data.(type) {
	case *protocol.TaskErased:
		delete(x.Unpinned, e.Task)
		x.Unfinished = append(x.Unfinished, Erasure{e.Task, e.Seq, stub.Pin{Stubs: d.Stubs, Hash: d.Pin}, e.stubbed})
	case *protocol.ErasureFinished:
		x.Unfinished = slices.DeleteFunc(x.Unfinished, func(old Erasure) bool { return old.Seq == d.Erasure })
	}
}
