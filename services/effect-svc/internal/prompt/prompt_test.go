package prompt_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/prompt"
)

func input(files map[string]string) prompt.Input {
	in := prompt.Input{
		Objective: "Fix docs/named.md.", Criteria: []string{"go test ./..."},
		Writable: func(path string) bool { return strings.HasPrefix(path, "src/") },
		Read:     func(path string) ([]byte, error) { return []byte(files[path]), nil },
	}
	for path, text := range files {
		in.Files = append(in.Files, prompt.File{Path: path, Size: int64(len(text))})
	}
	return in
}

func TestChoosesNamedThenWritableThenOthers(t *testing.T) {
	in := input(map[string]string{"a.txt": "", "src/w.go": "w", "docs/named.md": "```\nnamed", "t/x_test.go": "t",
		"src/logo.png": "\x00\x01", "src/huge.go": strings.Repeat("x", 1<<20)})
	in.Failures = []prompt.Failure{{Name: "go test", Output: "x_test.go:12: wrong" + strings.Repeat(".", 1<<20)}}
	got, err := prompt.Compile(in)
	var trace []string
	for _, item := range got.Trace {
		trace = append(trace, fmt.Sprintf("%s %s %v %.8s", item.Kind, item.Name, item.Included, item.Why))
	}
	want := []string{"objective  true ", "criteria  true ", "failure go test true cut to 8", "file docs/named.md true ", "file t/x_test.go true ",
		"file src/w.go true ", "file src/logo.png false it is no", "file src/huge.go false it takes", "file a.txt true ", "file (the names of other files) true "}
	if diff := cmp.Diff(want, trace); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	if !strings.Contains(got.Text, "docs/named.md (read-only)\n\n````\n```\nnamed\n````\n") || got.Files["a.txt"] == nil || got.Files["src/huge.go"] != nil {
		t.Error(got.Text)
	}
}

func TestARequiredItemStopsTheCall(t *testing.T) {
	for want, change := range map[string]func(*prompt.Input){
		"not a file":  func(in *prompt.Input) { in.Required = []string{"../gone"} },
		"are left":    func(in *prompt.Input) { in.Required, in.Limit = []string{"big"}, 100 },
		"shorten it":  func(in *prompt.Input) { in.Limit = 2 },
		"give it one": func(in *prompt.Input) { in.Objective = " " },
	} {
		in := input(map[string]string{"big": strings.Repeat("x", 1000)})
		change(&in)
		got, err := prompt.Compile(in)
		last := got.Trace[len(got.Trace)-1]
		if _, typed := errors.AsType[*prompt.RequiredError](err); !typed || !strings.Contains(err.Error(), want) || got.Text != "" || last.Included || !last.Required {
			t.Errorf("want %q, got %v and %+v", want, err, last)
		}
	}
}

func TestSameBytesInAnyOrderAndWithinTheLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		files := map[string]string{}
		for i := range random.IntN(400) {
			files[fmt.Sprint([]string{"src/", "docs/", ""}[i%3], i)] = strings.Repeat("x", random.IntN(300))
		}
		in := input(files)
		in.Limit = 50 + random.Int64N(3000)
		first, err := prompt.Compile(in)
		slices.Reverse(in.Files)
		second, _ := prompt.Compile(in)
		if err != nil || !cmp.Equal(first, second) || int64(len(first.Text)) > 4*in.Limit {
			t.Fatalf("%v; %d tokens of %d; %s", err, first.Tokens, in.Limit, cmp.Diff(first, second))
		}
	}
}

func TestAFileAsPeopleSaveItReadsTheSame(t *testing.T) {
	clean, _ := prompt.Compile(input(map[string]string{"a": "x\ny\n"}))
	saved, _ := prompt.Compile(input(map[string]string{"a": "\ufeffx\r\ny\r\n"}))
	if clean.Text != saved.Text || !strings.Contains(saved.Text, "x\ny\n") {
		t.Errorf("%q", saved.Text)
	}
}
