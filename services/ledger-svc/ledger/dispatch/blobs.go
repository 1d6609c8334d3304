package dispatch

import (
	"maps"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// maxKeptBlobs bounds the blobs that go along with one task's work.
const maxKeptBlobs = 64

// KeepInput holds on to a request's small patch or files.
func (d *Dispatcher) KeepInput(task protocol.TaskID, input []byte) {
	w := d.workOf(task)
	blobs := map[protocol.Hash][]byte{protocol.HashOf(input): input}
	if len(w.blobs) < maxKeptBlobs {
		maps.Copy(blobs, w.blobs)
	}
	w.blobs = blobs
}

// KeepChange holds on to a small change and its contents, in place of all earlier blobs.
func (d *Dispatcher) KeepChange(task protocol.TaskID, seen *protocol.ChangeObserved) {
	blobs := make(map[protocol.Hash][]byte, len(seen.Inline))
	for _, blob := range seen.Inline {
		blobs[protocol.HashOf(blob)] = blob
	}
	delete(blobs, seen.Proof) // only an auditor reads it
	d.workOf(task).blobs = blobs
}
