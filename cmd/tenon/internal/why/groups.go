package why

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func grouped(task protocol.TaskID, g *protocol.Group) []statement {
	others := slices.DeleteFunc(slices.Clone(g.Tasks), func(id protocol.TaskID) bool { return id == task })
	return turn(say(Status, "the landing queue put it in group %s, in place %d, with %s", ref(g.ID), slices.Index(g.Tasks, task)+1, list(others)))
}

func left(d *protocol.GroupLeft) []statement {
	blameless := when(d.Parting == protocol.PartingFailed, " after a failure that counts against no one task")
	return turn(say(Status, "it left group %s%s: %s", ref(d.Group), blameless, display.Brief(d.Message, maxQuoted)))
}

// rebased says where a change leads. On a group or on layers, the state that it starts from is not the workspace's.
func rebased(d *protocol.ChangeRebased) []statement {
	moved := when(len(d.Moved) > 0, "; moved: %s", list(d.Moved))
	switch g := d.Group; {
	case g != nil:
		return say(Observed, "the workspace was read again at state %s, where the %d changes of group %s give %s; among them, change %s leads from %s to %s%s",
			g.Before.Short(), len(g.Tasks), ref(g.ID), g.Candidate.Short(), d.Change.Short(), d.Before.Short(), d.Candidate.Short(), moved)
	case len(d.Under) > 0:
		return append(builtOn(d.Under), say(Observed, "there change %s gives %s%s", d.Change.Short(), d.Candidate.Short(), moved)...)
	default:
		return say(Observed, "the workspace was read again at state %s, where change %s gives %s%s", d.Before.Short(), d.Change.Short(), d.Candidate.Short(), moved)
	}
}

func builtOn(layers []protocol.Layer) []statement {
	if len(layers) == 0 {
		return nil
	}
	changes := make([]string, len(layers))
	for i, l := range layers {
		changes[i] = fmt.Sprintf("%s of %s%s", l.Change.Short(), l.Task, mergedAs(l.Merged))
	}
	return say(Observed, "it builds on %s that had not landed (%s): the workspace at state %s became %s",
		display.Count(len(layers), "change"), list(changes), layers[0].Before.Short(), layers[len(layers)-1].Candidate.Short())
}
