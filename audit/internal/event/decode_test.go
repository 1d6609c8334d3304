package event

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"testing"
)

// FuzzParse holds that whatever line Parse takes, encoding/json takes too, and reads the same.
func FuzzParse(f *testing.F) {
	ledger, err := os.ReadFile("../../testdata/export-1/ledger.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	for line := range bytes.Lines(ledger) {
		if _, err := Parse(line); err != nil {
			f.Fatalf("%v: %s", err, line)
		}
		f.Add(line)
	}
	for _, odd := range []string{
		`"exit":01`, `"exit":1.0`, `"exit":-`, `"exit":nul`, `"exit":null`, `"seconds":1e999`, `"seconds":0x1`, `"check":-1`, `"x":[1,]`, `"x":{,}`,
		`"message":"\ud800\u00e9\""`, `"message":"\x"`, "\"message\":\"\t\"", `"x":"\`, `"inline":["QQ==",null,""]`, `"inline":[[65]]`, `"x" : tru e`,
	} {
		f.Add([]byte(`{"data":{` + odd + `},"kind":"check.completed","v":1}`))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		got, err := Parse(line)
		if err != nil {
			return
		}
		want := struct {
			Header
			Data Data `json:"data"`
		}{Data: kinds[got.Kind]()}
		if err := json.Unmarshal(line, &want); err != nil {
			t.Fatalf("encoding/json refuses it: %v", err)
		}
		if r, ok := got.Data.(*Received); ok {
			r.Asked = Asked{}
		}
		if !reflect.DeepEqual(got, &Event{want.Header, want.Data}) {
			t.Errorf("got %+v with %+v, want %+v with %+v", got.Header, got.Data, want.Header, want.Data)
		}
	})
}
