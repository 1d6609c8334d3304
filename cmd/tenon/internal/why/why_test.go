package why

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func cited(events []protocol.Event, q Question) (seqs []protocol.Seq) {
	for _, a := range Explain(Decode(events)) {
		for _, f := range a.Facts {
			if a.Question == q {
				seqs = append(seqs, f.Seq)
			}
		}
	}
	return seqs
}

func TestOnlyWhatStillStandsIsCitedAsUnresolvedOrAsTheStatus(t *testing.T) {
	events := []protocol.Event{
		{Seq: 5, Kind: protocol.KindDecisionRecorded, Data: json.RawMessage(`{"operation":"live"}`)},
		{Seq: 8, Kind: protocol.KindActionCompleted, Data: json.RawMessage(`{"action":6,"effect":"unknown"}`)},
		{Seq: 9, Kind: protocol.KindDecisionRecorded, Data: json.RawMessage(`{"operation":"ask_human"}`)},
		{Seq: 11, Kind: protocol.KindActionReconciled, Data: json.RawMessage(`{"action":6,"outcome":"no-effect"}`)},
		{Seq: 13, Kind: protocol.KindTaskCancelled, Data: json.RawMessage(`{"reason":"cancelled"}`)},
		{Seq: 14, Kind: protocol.KindTaskStopped, Data: json.RawMessage(`{"status":"cancelled"}`)},
		{Seq: 15, Kind: "of.a_later_version", Data: json.RawMessage(`{}`)},
	}
	for _, c := range []struct {
		events   int
		question Question
		want     []protocol.Seq
	}{
		{3, Unresolved, []protocol.Seq{8}}, {3, Status, []protocol.Seq{9}},
		{4, Unresolved, nil}, {4, Actions, []protocol.Seq{8, 11}}, {7, Status, []protocol.Seq{13, 14}},
	} {
		if got := cited(events[:c.events], c.question); !slices.Equal(got, c.want) {
			t.Errorf("after %d events, %s cites %v, want %v", c.events, c.question, got, c.want)
		}
	}
}

func TestOnlyAnErasureWhoseEventsAreStillWholeIsSaidToBeOwed(t *testing.T) {
	events := []protocol.Event{
		{Seq: 1, Kind: protocol.KindRequestReceived, Data: json.RawMessage(`{}`), Erased: &protocol.Stub{}},
		{Seq: 2, Kind: protocol.KindTaskErased, Data: json.RawMessage(`{"first":1}`)},
		{Seq: 3, Kind: protocol.KindRequestReceived, Data: json.RawMessage(`{}`)},
		{Seq: 4, Kind: protocol.KindTaskErased, Data: json.RawMessage(`{"first":3}`)},
	}
	var owed []protocol.Seq
	for _, f := range Turns(Explain(Decode(events))) {
		if f.Text == erasureOwed("") {
			owed = append(owed, f.Seq)
		}
	}
	if !slices.Equal(owed, []protocol.Seq{4}) {
		t.Errorf("owed are %v", owed)
	}
}
