package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var errNoField = errors.New("no such field")

// field returns the value at a dotted path in a JSON document: a string as it is, anything else as compact JSON.
func field(document, path string) (string, error) {
	var value any
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		return "", fmt.Errorf("stdout is not one JSON value: %w", err)
	}
	for step := range strings.SplitSeq(path, ".") {
		var found bool
		if value, found = child(value, step); !found {
			return "", fmt.Errorf("%w: %s", errNoField, path)
		}
	}
	if text, ok := value.(string); ok {
		return text, nil
	}
	compact, err := json.Marshal(value)
	return string(compact), err
}

func child(parent any, step string) (any, bool) {
	switch parent := parent.(type) {
	case map[string]any:
		value, ok := parent[step]
		return value, ok
	case []any:
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(parent) {
			return parent[i], true
		}
		return len(parent), step == "#"
	}
	return nil, false
}
