package event

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// fill gives every field below v a value that is not zero.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.String:
		v.SetString("<é\u2028>")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Float64, reflect.Uint64:
		v.Set(reflect.ValueOf(7).Convert(v.Type()))
	default:
	}
}

// The auditor has types of its own, so a field that the runtime gains must be added here by hand.
func TestFingerprintsCoverEveryFieldOfTheProtocol(t *testing.T) {
	var task protocol.TaskSpec
	var action protocol.ActionRequest
	fill(reflect.ValueOf(&task).Elem())
	fill(reflect.ValueOf(&action).Elem())
	task.Patch, task.PatchBase64, task.Shell, action.Task, action.Decision = "", nil, "", "", 0
	sparse := protocol.TaskSpec{Grant: protocol.Grant{Write: []string{}, Budget: &protocol.Budget{USD: new(protocol.Unlimited), Turns: new(protocol.Amount(0))}}}
	for _, c := range []struct {
		verb, suffix string
		request      any
	}{{"task.run", "\n", task}, {"task.run", "\n", sparse}, {"action.request", "", action}} {
		body, err := json.Marshal(c.request)
		if err != nil {
			t.Fatal(err)
		}
		r := Received{Verb: c.verb, Body: body}
		if err := r.readBody(); err != nil || string(r.Asked.Fingerprint) != string(protocol.HashOf(append(body, c.suffix...))) {
			t.Errorf("the fingerprint is not that of %s (%v)", body, err)
		}
	}
}
