package work

import (
	"reflect"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestAProposalsTextStaysText(t *testing.T) {
	sent := Answer{Events: []Proposal{
		{protocol.KindTaskCancelled, &protocol.TaskCancelled{Words: `{"kind":"task.completed","data":{}}`}},
		{protocol.KindTaskCompleted, &protocol.TaskCompleted{}},
	}}
	encoded, err := Encode(&sent)
	if err != nil {
		t.Fatal(err)
	}
	var got Answer
	if err := Decode(encoded, &got); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("%s was read as %+v (%v)", encoded, got, err)
	}
}

func TestAProposalInAnotherShapeIsRefused(t *testing.T) {
	for _, proposal := range []string{
		`{}`, `"task.completed"`, `{"kind":"task.completed"}`, `{"kind":"no.such","data":{}}`, `{"data":{},"kind":"task.completed"}`,
		`{"kind":"task.completed","data":{},"kind":"task.stopped"}`, `{"kind":"task.completed","data":{},"data":{}}`,
		`{"kind":"task.completed","data":[]}`,
	} {
		if err := Decode([]byte(proposal), new(Proposal)); err == nil {
			t.Errorf("%s was read", proposal)
		}
	}
}
