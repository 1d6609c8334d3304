package harness

import (
	"errors"
	"testing"
)

func TestField(t *testing.T) {
	const document = `{"task": "t-1", "tries": 2, "replayed": false, "changed": ["a", "b"], "checks": [{"verdict": "pass"}]}`
	for path, want := range map[string]string{
		"task": "t-1", "tries": "2", "replayed": "false", "changed": `["a","b"]`, "changed.#": "2", "checks.0.verdict": "pass",
	} {
		if got, err := field(document, path); err != nil || got != want {
			t.Errorf("%s = %q, %v; want %q", path, got, err, want)
		}
	}
	for _, path := range []string{"absent", "task.0", "changed.2", "changed.-1", "checks.verdict"} {
		if got, err := field(document, path); !errors.Is(err, errNoField) {
			t.Errorf("%s = %q, %v; want no such field", path, got, err)
		}
	}
	if _, err := field(document+document, "task"); err == nil || errors.Is(err, errNoField) {
		t.Errorf("two objects gave %v", err)
	}
}
