package protocol

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/nats-io/nkeys"
)

// fields keeps the first complaint about a request, so that a Validate method reads as a list of rules.
type fields struct{ first *Invalid }

func (f *fields) err() error {
	if f.first == nil {
		return nil
	}
	return f.first
}

func (f *fields) rule(holds bool, field, format string, args ...any) {
	if !holds && f.first == nil {
		f.first = invalidf(field, format, args...)
	}
}

func (f *fields) given(value, field string) {
	f.rule(strings.TrimSpace(value) != "", field, "is required")
}

func (f *fields) text(value, field string, limit int) {
	f.rule(len(value) <= limit, field, "has %d bytes and the limit is %d", len(value), limit)
	f.rule(!strings.Contains(value, "\x00"), field, "holds a NUL byte")
}

func (f *fields) reason(value string) {
	f.given(value, "reason")
	f.text(value, "reason", MaxReason)
}

func (f *fields) name(value, field string) {
	f.rule(ValidName(value), field,
		"%.80q is not a name; use up to %d lower-case letters, digits, - and _, beginning with a letter or a digit", value, MaxName)
}

func (f *fields) optionalName(value, field string) {
	if value != "" {
		f.name(value, field)
	}
}

func (f *fields) task(id TaskID) {
	f.given(string(id), "task")
	f.rule(ValidName(string(id)), "task", "%.80q is not a task id, such as t-7k2m9qxw", id)
}

func (f *fields) optionalHash(h Hash, field string) {
	f.rule(h == "" || h.Valid(), field, `want "sha256:" and 64 hex digits`)
}

func (f *fields) publicKey(key, field string) {
	f.rule(nkeys.IsValidPublicUserKey(key), field, "want a public user nkey, which begins with U")
}

func (f *fields) count(n int, field string, limit int) {
	f.rule(n >= 0 && n <= limit, field, "is %d and must be from 0 to %d", n, limit)
}

func (f *fields) timeout(d Duration, field string) {
	f.rule(d == "" || d.Or(0) > 0, field, `%.80q is not a duration such as "90s" or "10m"`, d)
	f.rule(d.Or(0) <= MaxTimeout, field, "is longer than the limit of %v", MaxTimeout)
}

func each[T any](f *fields, list []T, field string, rule func(T, string)) {
	f.rule(len(list) <= MaxList, field, "has %d entries and the limit is %d", len(list), MaxList)
	for i := 0; i < len(list) && f.first == nil; i++ {
		rule(list[i], fmt.Sprintf("%s[%d]", field, i))
	}
}

func (f *fields) command(argv []string, field string) {
	f.rule(len(argv) == 0 || argv[0] != "", field, "names no program")
	each(f, argv, field, func(word, at string) { f.text(word, at, MaxText) })
}

func (f *fields) inside(value, field string) {
	f.given(value, field)
	f.text(value, field, MaxPath)
	f.rule(!path.IsAbs(value) && !slices.Contains(strings.Split(value, "/"), ".."), field,
		"%.200q leaves the workspace; give a path from its root, without ..", value)
}

func (f *fields) file(value, field string) {
	f.inside(value, field)
	f.rule(path.Clean(value) != "." && !strings.HasSuffix(value, "/"), field, "%.200q is a folder; name a file", value)
}

func (f *fields) pattern(value, field string) {
	f.inside(value, field)
	f.rule(doublestar.ValidatePattern(value), field, "%.200q is not a pattern; check its brackets and braces", value)
	f.rule(!strings.HasPrefix(value, "!"), field, "%.200q: patterns cannot be negated; use protect to take paths out", value)
	// Matching backtracks, so a few of each is all that can be afforded.
	f.rule(strings.Count(value, "{") <= 4 && strings.Count(value, "**") <= 4 && strings.Count(value, "*") <= 16, field,
		"has more than 4 braces, 4 ** or 16 *; split it into several patterns")
}

func (f *fields) hostPath(value, field string) {
	f.text(value, field, MaxPath)
	f.rule(path.IsAbs(value) && !slices.Contains(strings.Split(value, "/"), ".."), field,
		"%.200q must be an absolute path on the worker's host, without ..", value)
}

func (f *fields) variable(value, field string) {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	// The text is not repeated: it may be a secret that was given in place of its name.
	f.rule(value != "" && len(value) <= MaxKey && strings.IndexByte(letters, value[0]) >= 0 &&
		strings.Trim(value, letters+"0123456789") == "", field, "want the name of a variable, without its value")
}

func (f *fields) capability(c Capability, field string) {
	f.rule(slices.Contains(Capabilities(), c), field, "%.80q is not a capability; they are %v", c, Capabilities())
}
