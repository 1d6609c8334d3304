package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// What a soak counts, besides how each kind of chore ended.
const (
	killsMade     = "kills"
	undoneTasks   = "tasks undone"
	landedInGroup = "tasks landed in a group"
	failedOnTop   = "tasks that failed on top of others"
	landedAfter   = "tasks landed with after"
	notedCommits  = "commits, each with its note"
	pullRequests  = "pull requests"
)

// countedEvents are the kinds that a soak counts in its ledgers.
var countedEvents = []protocol.Kind{
	protocol.KindTaskCreated, protocol.KindTaskCompleted, protocol.KindTaskReplaced, protocol.KindTaskStopped,
	protocol.KindActionResumed, protocol.KindGroupLeft, protocol.KindTaskDropped, protocol.KindErasureFinished,
}

// addTo adds up what a round has done. Each count that a long soak must reach is entered, if only with zero.
func (r *soakRound) addTo(total *tally) {
	for _, what := range []string{undoneTasks, landedInGroup, failedOnTop, landedAfter, notedCommits, pullRequests} {
		total.add(what, 0)
	}
	for _, k := range r.kinds {
		total.add(completed(k), 0)
	}
	for _, k := range countedEvents {
		total.add(string(k), 0)
	}
	total.addAll(r.counts.counts)
	total.addAll(r.outcomes)
	for _, w := range r.sites {
		total.addAll(w.counts.counts)
	}
	for _, e := range r.stack.Events("", countedEvents...) {
		total.add(string(e.Kind), 1)
	}
}

func completed(k kind) string { return fmt.Sprintf("%s/%s", k, protocol.StatusCompleted) }

// report logs the counts, and the rows for the tables in docs/faults.md. A long soak must have done each thing.
func report(t *testing.T, counts map[string]int) {
	t.Helper()
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%7d %s\n", counts[what], what)
		if counts[what] == 0 && counts[killsMade] >= 4*killsPerRound {
			t.Errorf("after %d kills, this has never happened: %s", counts[killsMade], what)
		}
	}
	events := func(k protocol.Kind) int { return counts[string(k)] }
	chores := func(kinds ...kind) (n int) {
		for _, k := range kinds {
			n += counts[completed(k)] + counts[completed(k+onABranch)]
		}
		return n
	}
	t.Logf("with seed %d:\n%s", *seed, &text)
	t.Logf("| Kills | Tasks | Completed | Of those, merged | Of those, followed up | Live commands left `unresolved` | Recoveries of an action |\n%s", row(
		counts[killsMade], events(protocol.KindTaskCreated)-events(protocol.KindTaskReplaced), events(protocol.KindTaskCompleted),
		chores(merged, retried, revised, amended), chores(retried, revised, amended),
		counts[fmt.Sprintf("%s/%s", live, protocol.StatusUnresolved)], events(protocol.KindActionResumed),
	))
	t.Logf("| Landed in a group | Failed on top of others | Landed with `after` | Batches | Commits with a note | Pull requests | Tasks with `setup` | `gc` | Erasures |\n%s", row(
		counts[landedInGroup], counts[failedOnTop], counts[landedAfter], chores(batched), counts[notedCommits], counts[pullRequests],
		chores(installed), chores(collected, collectedOld), chores(erased),
	))
}

func row(cells ...int) (text string) {
	for _, cell := range cells {
		text += fmt.Sprintf("| %d ", cell)
	}
	return text + "|"
}
