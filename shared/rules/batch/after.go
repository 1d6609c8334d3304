package batch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// maxCycleShown is how many keys of a cycle its error names.
const maxCycleShown = 12

// positions maps each key of a batch, and each name of a repeated task, to the tasks that it stands for.
func (b *Batch) positions() (map[string][]int, error) {
	named := map[string][]int{}
	for i, t := range b.Tasks {
		for _, name := range slices.Compact([]string{t.Spec.Key, t.name}) {
			switch others := named[name]; {
			case len(others) == 0:
			case b.Tasks[others[0]].Entry != t.Entry:
				return nil, invalid(t.Entry, "key", "%.80q is also the key of %s; give each task its own", name, Field(b.Tasks[others[0]].Entry, ""))
			case name == t.name:
				return nil, invalid(t.Entry, "workspace", "names %s twice", t.Spec.Workspace)
			}
			named[name] = append(named[name], i)
		}
	}
	return named, nil
}

// link resolves each after within the batch, and writes it in whole keys.
func (b *Batch) link() error {
	named, err := b.positions()
	if err != nil {
		return err
	}
	for i := range b.Tasks {
		t := &b.Tasks[i]
		if len(t.Spec.After) > protocol.MaxList {
			return invalid(t.Entry, "after", "has %d entries and the limit is %d", len(t.Spec.After), protocol.MaxList)
		}
		var after []string
		for n, name := range t.Spec.After {
			meant := b.nearest(named[strings.TrimPrefix(name, b.Directive.ID+"/")], t.Spec.Workspace)
			switch {
			case len(meant) > 0:
			case strings.HasPrefix(name, "t-") || strings.Contains(name, "/"):
				after = append(after, name) // outside the batch
			default:
				return invalid(t.Entry, fmt.Sprintf("after[%d]", n),
					"no task of this batch has the key %.80q; a task outside it is named by its id, with the t-", name)
			}
			for _, position := range meant {
				if len(after) <= protocol.MaxList && !slices.Contains(t.needs, position) {
					after, t.needs = append(after, b.key(position)), append(t.needs, position)
				}
			}
		}
		if len(after) > protocol.MaxList {
			return invalid(t.Entry, "after", "stands for more than %d tasks", protocol.MaxList)
		}
		t.Spec.After = after
	}
	return nil
}

// nearest returns, of the tasks that one key stands for, the one in a workspace, or else all.
func (b *Batch) nearest(positions []int, workspace string) []int {
	for _, position := range positions {
		if b.Tasks[position].Spec.Workspace == workspace {
			return []int{position}
		}
	}
	return positions
}

// sort fills in Order, which keeps that of the request as far as it can.
func (b *Batch) sort() error {
	placed := make([]bool, len(b.Tasks))
	var path []int
	var place func(position int) error
	place = func(position int) error {
		if placed[position] {
			return nil
		}
		if at := slices.Index(path, position); at >= 0 {
			return b.cycle(path[at:])
		}
		path = append(path, position)
		for _, needed := range b.Tasks[position].needs {
			if err := place(needed); err != nil {
				return err
			}
		}
		path = path[:len(path)-1]
		placed[position], b.Order = true, append(b.Order, position)
		return nil
	}
	for position := range b.Tasks {
		if err := place(position); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) cycle(positions []int) error {
	var names []string
	for _, position := range positions[:min(len(positions), maxCycleShown)] {
		names = append(names, b.Tasks[position].name)
	}
	if len(positions) > maxCycleShown {
		names = append(names, "…")
	}
	return invalid(b.Tasks[positions[0]].Entry, "after", "the tasks form a cycle: %s after %s; take out one of these",
		strings.Join(names, " after "), names[0])
}
