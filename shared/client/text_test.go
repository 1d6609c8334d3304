package client

import (
	"reflect"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestTextThatJSONWouldAlterIsFound(t *testing.T) {
	const latin1 = "caf\xe9"
	for field, request := range map[string]any{
		"agent[1]":  protocol.TaskSpec{Proposer: protocol.Proposer{Agent: []string{"touch", latin1}}},
		"check.run": &protocol.CheckRequest{Check: &protocol.Check{Run: latin1}},
		"files":     protocol.CallRequest{Proposer: protocol.Proposer{Files: map[string]string{latin1: ""}}},
		"reason":    map[string]any{"task": "t-1", "reason": latin1},
	} {
		if bad := notUTF8(reflect.ValueOf(request), ""); bad == nil || bad.Field != field {
			t.Errorf("want a complaint about %s, got %v", field, bad)
		}
	}
	whole := protocol.TaskSpec{Objective: "café \ufffd", Proposer: protocol.Proposer{PatchBase64: []byte(latin1)}}
	if bad := notUTF8(reflect.ValueOf(whole), ""); bad != nil {
		t.Error(bad)
	}
}
