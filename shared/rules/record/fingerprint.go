package record

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Fingerprint names a submission as it was sent, before defaults. Input is the hash of its patch or files.
func Fingerprint(spec protocol.TaskSpec, input protocol.Hash) protocol.Hash {
	spec.Shell = ""
	data, _ := json.Marshal(spec) // the protocol's types all encode
	return protocol.HashOf([]byte(string(data) + "\n" + string(input)))
}

// Differing returns the first field, by name, in which two requests differ.
func Differing(a, b any) string {
	left, right := FieldsOf(a), FieldsOf(b)
	for _, field := range slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(left)), slices.Collect(maps.Keys(right))))) {
		if string(left[field]) != string(right[field]) {
			return field
		}
	}
	return ""
}

// FieldsOf returns the fields that a request states.
func FieldsOf(request any) (fields map[string]json.RawMessage) {
	data, _ := json.Marshal(request)
	_ = json.Unmarshal(data, &fields) // every request is an object
	return fields
}
