package state

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Event is a line of the ledger with its data decoded. A [Batch] gives it its Seq and its Time.
type Event struct {
	Seq, Cause protocol.Seq
	Time       time.Time
	Kind       protocol.Kind
	Actor      string
	Task       protocol.TaskID
	Data       protocol.Data

	encoded []byte // Data
	noticed bool   // it is a [Notice]
	stubbed bool   // it is a task.erased, and the stream has its stubs
}

func (e *Event) answersRequest() bool { return e.Data.Common().Request != 0 }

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

// line returns the event as it follows a position. It relies on kinds, actors and task ids being names, which need no escaping.
func (e *Event) line(after Position) []byte {
	line := append(make([]byte, 0, len(e.encoded)+320), `{"v":`...)
	line = strconv.AppendInt(line, protocol.Format, 10)
	line = strconv.AppendUint(append(line, `,"seq":`...), uint64(e.Seq), 10)
	line = hex.AppendEncode(append(line, `,"prev":"`...), after.Last[:])
	line = e.Time.AppendFormat(append(line, `","time":"`...), time.RFC3339Nano)
	line = append(append(line, `","kind":"`...), e.Kind...)
	line = append(append(line, `","actor":"`...), e.Actor...)
	line = append(append(line, `","task":"`...), e.Task...)
	line = strconv.AppendUint(append(line, `","cause":`...), uint64(e.Cause), 10)
	return append(append(append(line, `,"data":`...), e.encoded...), '}')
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
		hashes = []protocol.Hash{d.Account, d.Output}
	case *protocol.ChangeObserved:
		hashes = append(citedByLayers(d.Under), d.Change, d.Proof, d.Derivation)
	case *protocol.ChangeRebased:
		hashes = append(citedByLayers(d.Under), d.Change, d.Proof, d.Merged, d.Derivation)
	case *protocol.CheckCompleted:
		hashes = []protocol.Hash{d.Output}
	case *protocol.ActionStarted:
		hashes = []protocol.Hash{d.Reading, d.Proof, d.Merged, d.Derivation}
	case *protocol.ActionCompleted:
		hashes = []protocol.Hash{d.Reading, d.Output}
	}
	return slices.DeleteFunc(hashes, func(h protocol.Hash) bool { return h == "" })
}

func citedByLayers(layers []protocol.Layer) (hashes []protocol.Hash) {
	for _, l := range layers {
		hashes = append(hashes, l.Change, l.Proof, l.Merged, l.Derivation)
	}
	return hashes
}

// CitedChanges returns the changes that an event's data brings into its task.
func CitedChanges(data protocol.Data) (changes []protocol.Hash) {
	var layers []protocol.Layer
	switch d := data.(type) {
	case *protocol.ChangeObserved:
		changes, layers = []protocol.Hash{d.Change}, d.Under
	case *protocol.ChangeRebased:
		changes, layers = []protocol.Hash{d.Merged}, d.Under
	case *protocol.ActionStarted:
		changes = []protocol.Hash{d.Merged}
	case *protocol.TaskCreated:
		if d.Origin != nil {
			changes = []protocol.Hash{d.Origin.Change}
		}
	}
	for _, l := range layers {
		changes = append(changes, l.Change, l.Merged)
	}
	return slices.DeleteFunc(changes, func(h protocol.Hash) bool { return h == "" })
}
