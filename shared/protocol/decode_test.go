package protocol

import (
	"errors"
	"strings"
	"testing"
)

func TestBadRequestsNameTheirCause(t *testing.T) {
	for body, want := range map[string]string{
		`{"agent":["a"],"protcet":["x"]}`:                      "protcet: unknown field",
		`{"agent":["a"],"Write":["x"]}`:                        "Write: unknown field",
		`{"agent":["a"],"write":["x"],"write":["y"]}`:          "write: is given twice",
		`{"agent":["a"],"write":["../x"]}`:                     "write[0]",
		`{"agent":["a"],"write":[null]}`:                       "write[0]: want text",
		`{"files":{"/etc/x":"y"}}`:                             "leaves the workspace",
		`{"files":{"a":"1","./a":"2"}}`:                        "twice",
		`{"agent":["a"],"tries":18446744073709551617}`:         "tries: want a whole number",
		`{"agent":["a"],"checks":[{"run":"x","timeout":"5"}]}`: "checks[0].timeout",
		`{"agent":["a"],"budget":{"tokens":-1}}`:               "budget.tokens",
		`{"agent":["a"],"env":["KEY=secret"]}`:                 "without its value",
		`{"agent":["a"],"patch":"p"}`:                          "just one of",
		`{"agent":["a"]} {}`:                                   "more after the JSON object",
		`{"agent":["a"`:                                        "malformed JSON",
		"{\"objective\":\"\xff\"}":                             "not UTF-8",
		`null`:                                                 "want a JSON object",
		`{"agent":` + strings.Repeat("[", 1<<20):               "agent[0]: want text",
		strings.Repeat(" ", MaxRequestBytes) + `{}`:            "the limit is",
	} {
		_, err := ParseRequest(VerbTaskSubmit, []byte(body))
		if _, invalid := errors.AsType[*Invalid](err); !invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", body, err, want)
		}
	}
}

func TestARequestAsEditorsSaveIt(t *testing.T) {
	request, err := ParseRequest(VerbTaskSubmit, []byte("\uFEFF\r\n{\"agent\": [\"a\"],\r\n\r\n\"accept\": \"auto\", \"write\": []}\r\n"))
	if spec, _ := request.(*TaskSpec); err != nil || spec.Accept[0] != Auto || spec.Write == nil {
		t.Errorf("got %+v, %v", request, err)
	}
}

func FuzzParseRequest(f *testing.F) {
	f.Add([]byte(`{"task":"t-1","agent":["a"],"checks":[{"run":"x","exit":{"pass":0}}],"budget":{"usd":"unlimited"}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, verb := range Verbs() {
			if _, err := ParseRequest(verb, body); err != nil {
				if _, invalid := errors.AsType[*Invalid](err); !invalid {
					t.Errorf("%s: %T is not an *Invalid", verb, err)
				}
			}
		}
	})
}
