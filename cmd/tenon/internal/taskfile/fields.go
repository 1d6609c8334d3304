package taskfile

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// fields yields the JSON names of a struct's fields, with their types.
func fields(t reflect.Type) iter.Seq2[string, reflect.Type] {
	return func(yield func(string, reflect.Type) bool) {
		for _, f := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && !yield(name, f.Type) {
				return
			}
		}
	}
}

func fieldNames(t reflect.Type) []string { return slices.Sorted(maps.Keys(maps.Collect(fields(t)))) }

func memberType(t reflect.Type, name string) (reflect.Type, bool) {
	if t.Kind() == reflect.Map {
		return t.Elem(), true
	}
	for known, member := range fields(t) {
		if known == name {
			return member, true
		}
	}
	return nil, false
}

// suggest offers the known name that is closest to a misspelt one, or else all of them.
func suggest(name string, known []string) string {
	const longest = 64
	name = strings.ToLower(name[:min(len(name), longest)])
	best, least := "", 2+len(name)/6
	for _, k := range known {
		d := distance(name, k)
		if len(name) > 3 && (strings.HasPrefix(name, k) || strings.HasPrefix(k, name)) {
			d = min(d, least-1)
		}
		if d < least {
			best, least = k, d
		}
	}
	if best == "" {
		return "the fields here are: " + strings.Join(known, ", ")
	}
	return `did you mean "` + best + `"?`
}

// distance counts the insertions, removals, changes and swaps that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
