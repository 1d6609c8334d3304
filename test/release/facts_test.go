//go:build release

package release

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// facts are what a version offers or answers, one to a line. A later version may add to them, and may lose none.
type facts []string

// without returns the facts that other lacks.
func (f facts) without(other facts) facts {
	rest := slices.DeleteFunc(slices.Clone(f), func(fact string) bool { return slices.Contains(other, fact) })
	slices.Sort(rest)
	return slices.Compact(rest)
}

func wantKept(t *testing.T, what string, old, present facts) {
	t.Helper()
	if len(old) == 0 {
		t.Errorf("%s: nothing was found in the release, so nothing is compared", what)
	}
	if lost := old.without(present); len(lost) > 0 {
		t.Errorf("%s: the release has these, and the present code has not:\n%.4000s\nIt has these that the release has not:\n%.2000s",
			what, strings.Join(lost, "\n"), strings.Join(present.without(old), "\n"))
	}
}

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("not JSON: %v\n%.2000s", err, text)
	}
	return value
}

// values lists each value in a JSON document, as in ".checks[0].verdict = pass".
func values(at string, value any) (found facts) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			found = append(found, values(at+"."+name, field)...)
		}
	case []any:
		found = append(found, fmt.Sprintf("%s has %d items", at, len(value)))
		for i, item := range value {
			found = append(found, values(fmt.Sprintf("%s[%d]", at, i), item)...)
		}
	default:
		found = append(found, fmt.Sprintf("%s = %v", at, value))
	}
	return found
}

// codes are the fields whose values programs branch on.
var codes = []string{"status", "reason", "verdict", "effect", "kind"}

// shape lists each field in a JSON document with its type, and with its value too if that is a code, true or false.
func shape(at string, value any) facts {
	found := facts{fmt.Sprintf("%s is %T", at, value)}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			found = append(found, shape(at+"."+name, field)...)
			if slices.Contains(codes, name) {
				found = append(found, values(at+"."+name, field)...)
			}
		}
	case []any:
		for _, item := range value {
			found = append(found, shape(at+"[]", item)...)
		}
	case bool:
		found = append(found, values(at, value)...)
	}
	return found
}

// allowed lists what a JSON schema lets through: its fields, with their types and values.
func allowed(at string, schema any) facts {
	keywords, _ := schema.(map[string]any)
	found := facts{at + " exists"}
	for _, keyword := range []string{"type", "enum"} {
		for _, choice := range asList(keywords[keyword]) {
			found = append(found, fmt.Sprintf("%s may be of %s %v", at, keyword, choice))
		}
	}
	fields, _ := keywords["properties"].(map[string]any)
	for name, field := range fields {
		found = append(found, allowed(at+"."+name, field)...)
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if inner, ok := keywords[keyword].(map[string]any); ok {
			found = append(found, allowed(at+"[]", inner)...)
		}
	}
	return found
}

// required lists the fields that a JSON schema insists on, by the object that holds them.
func required(at string, schema any, into map[string][]any) {
	keywords, _ := schema.(map[string]any)
	into[at] = asList(keywords["required"])
	fields, _ := keywords["properties"].(map[string]any)
	for name, field := range fields {
		required(at+"."+name, field, into)
	}
	if items, ok := keywords["items"]; ok {
		required(at+"[]", items, into)
	}
}

// wantInputKept fails unless the present schema has the old one's fields, and insists on no further ones.
func wantInputKept(t *testing.T, name string, old, present any) {
	t.Helper()
	wantKept(t, name, allowed(name, old), allowed(name, present))
	before, now := map[string][]any{}, map[string][]any{}
	required(name, old, before)
	required(name, present, now)
	for object, fields := range before {
		for _, field := range now[object] {
			if !slices.Contains(fields, field) {
				t.Errorf("%s.%v is required, and was not in the release", object, field)
			}
		}
	}
}

func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}
