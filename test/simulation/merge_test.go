package simulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/pattern"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// fileLines is few enough for two edits of a file to collide now and then.
const fileLines = 12

// edited returns a file's text with one line replaced.
func (w *world) edited(base *tree.Snapshot, path string) string {
	var lines []string
	for i := range fileLines {
		lines = append(lines, fmt.Sprintln(path, "line", i))
	}
	if old := base.Lookup(path); old != nil {
		lines = slices.Collect(strings.Lines(string(w.blobs[old.Hash])))
	}
	lines[w.rng.IntN(len(lines))] = w.nonce() + "\n"
	return strings.Join(lines, "")
}

// write returns the change that gives a path new text.
func (w *world) write(base *tree.Snapshot, path, text string) change.Change {
	w.blobs[protocol.HashOf([]byte(text))] = []byte(text)
	c, err := change.New(change.File{Path: path, Before: base.Lookup(path), After: change.FileEntry([]byte(text), 0o644)})
	w.must(err)
	return c
}

func (w *world) apply(base *tree.Snapshot, c change.Change) *tree.Snapshot {
	after, err := base.Apply(c)
	w.must(err)
	w.states[base.Hash()], w.states[after.Hash()] = base, after
	return after
}

// edit returns a state with one more line of a file changed.
func (w *world) edit(base *tree.Snapshot, path string) *tree.Snapshot {
	return w.apply(base, w.write(base, path, w.edited(base, path)))
}

func (w *world) editByHand() {
	name, from, to := pick(w, "a", "b"), w.path(), pick(w, paths...)
	now := w.folders[name]
	if now.Lookup(from) == nil || now.Lookup(to) != nil || w.chance(60) {
		w.folders[name] = w.edit(now, from)
		return
	}
	renamed, err := change.New(change.File{Path: from, Before: now.Lookup(from)}, change.File{Path: to, After: now.Lookup(from)})
	w.must(err)
	w.folders[name] = w.apply(now, renamed)
}

// path chooses a file. Many edits go to the same two, so that they meet.
func (w *world) path() string {
	if w.night && w.chance(60) {
		return "own/" + w.nonce()
	}
	return pick(w, pick(w, paths...), pick(w, busyPaths...))
}

func (w *world) fetch(hash protocol.Hash) ([]byte, error) { return w.blobs[hash], nil }

// merge is the real merge of a change, which was made on the state madeOn, onto a state.
func (j job) merge(onto *tree.Snapshot, c change.Change, madeOn protocol.Hash) merge.Merged {
	merged, err := merge.Onto(c, j.fetch, merge.Workspace{Now: onto, MadeOn: j.states[madeOn], Contents: j.fetch})
	j.must(err)
	for _, entry := range merged.Change.Contents() {
		j.blobs[entry.Hash], err = entry.Content(merged.Contents)
		j.must(err)
	}
	return merged
}

// fit returns a change as it is to be made on a state, or why it cannot be. input is the files that it was supplied as.
func (j job) fit(onto *tree.Snapshot, c change.Change, madeOn, input protocol.Hash, mode protocol.MergeMode) (merge.Merged, *protocol.Problem) {
	if mode == protocol.MergeNever || input != "" && mode != protocol.MergeLines {
		if _, err := onto.Apply(c); err != nil {
			return merge.Merged{}, protocol.Problemf(protocol.ReasonWorkspaceMoved, "%v", err)
		}
		return merge.Merged{Change: c}, nil
	}
	merged := j.merge(onto, c, madeOn)
	if len(merged.Change) == 0 && len(c) > 0 && merged.Problem() == nil {
		return merged, protocol.Problemf(protocol.ReasonNoChange, "the workspace already holds this change")
	}
	return merged, merged.Problem()
}

// taken returns the part of its origin's change that a follow-up begins with.
func (j job) taken() change.Change {
	only := j.Effect.Spec.Only
	dropped := func(f change.File) bool { return len(only) > 0 && !pattern.AnyMatches(only, f.Path) }
	return slices.DeleteFunc(j.change(j.Effect.Call.Origin.Change), dropped)
}

// cite puts a change into an event, with its contents, its proof, and its derivation from another if it has one.
func (j job) cite(data protocol.Data, base *tree.Snapshot, from change.Change, made merge.Merged) (hash, derivation, proof protocol.Hash) {
	proved, err := merge.Proved(from, made.Change, made.Derivation)
	j.must(err)
	hash, proof = work.Attach(data, made.Change.Encode()), work.Attach(data, base.Proof(proved))
	j.blobs[hash] = made.Change.Encode()
	if made.Derivation != nil {
		derivation = work.Attach(data, made.Derivation)
	}
	for _, entry := range made.Change.Contents() {
		work.Attach(data, j.blobs[entry.Hash])
	}
	return hash, derivation, proof
}
