// Package redact makes a command's output fit to keep: without the values of
// secrets, and of bounded size. It is not public API.
//
// It finds a value as it is, and as it stands inside a JSON string. It cannot
// find one that a command encoded in another way.
package redact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
)

// minLength is the length below which a value is left alone. Replacing every
// "1" or "true" would ruin the output and hide nothing.
const minLength = 6

type secret struct{ value, mark []byte }

// Writer replaces each secret with [redacted NAME], also when it is split
// across writes. It is not safe for concurrent use.
type Writer struct {
	w       io.Writer
	secrets []secret
	held    []byte // could be the start of a secret
	covered int    // how much of held belongs to a secret that is already marked
}

// NewWriter returns a Writer for secrets, which maps names to values. Close it
// to write what it holds back.
func NewWriter(w io.Writer, secrets map[string]string) *Writer {
	r := &Writer{w: w}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		for _, form := range Forms(strings.TrimSpace(secrets[name])) {
			r.secrets = append(r.secrets, secret{[]byte(form), []byte("[redacted " + name + "]")})
		}
	}
	return r
}

// Forms returns the ways in which a value is looked for: as it is, and as encoders write it in a JSON string.
func Forms(value string) []string {
	if len(value) < minLength {
		return nil
	}
	all := []string{value}
	for _, escapeHTML := range []bool{false, true} {
		var b strings.Builder
		enc := json.NewEncoder(&b)
		enc.SetEscapeHTML(escapeHTML)
		_ = enc.Encode(value) // a string always encodes
		all = append(all, b.String()[1:b.Len()-2])
	}
	all = append(all, strings.ReplaceAll(all[1], "/", `\/`))
	slices.Sort(all)
	return slices.Compact(all)
}

// Bytes returns data without the secrets.
func Bytes(data []byte, secrets map[string]string) []byte {
	var out bytes.Buffer
	w := NewWriter(&out, secrets)
	w.held = data
	_ = w.Close() // a Buffer never fails
	return out.Bytes()
}

func (r *Writer) Write(p []byte) (int, error) {
	r.held = append(r.held, p...)
	if err := r.release(r.undecided()); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close writes what was held back. It does not close the underlying writer.
func (r *Writer) Close() error { return r.release(len(r.held)) }

// undecided returns the first place where a secret may start and is not yet whole.
func (r *Writer) undecided() int {
	first := len(r.held)
	for _, s := range r.secrets {
		for i := max(0, len(r.held)-len(s.value)+1); i < first; i++ {
			if bytes.HasPrefix(s.value, r.held[i:]) {
				first = i
			}
		}
	}
	return first
}

type match struct {
	start, end int
	mark       []byte
}

// matches lists the secrets that start before limit, overlapping ones too.
func (r *Writer) matches(limit int) []match {
	var found []match
	for _, s := range r.secrets {
		for at := 0; ; at++ {
			i := bytes.Index(r.held[at:], s.value)
			if at += i; i < 0 || at >= limit {
				break
			}
			found = append(found, match{at, at + len(s.value), s.mark})
		}
	}
	slices.SortStableFunc(found, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return found
}

// release writes the first n held bytes. Secrets that overlap share one mark.
func (r *Writer) release(n int) error {
	var out []byte
	at := r.covered
	for _, m := range r.matches(n) {
		if m.start >= at {
			out = append(append(out, r.held[at:m.start]...), m.mark...)
		}
		at = max(at, m.end)
	}
	out = append(out, r.held[min(at, n):n]...)
	r.held, r.covered = bytes.Clone(r.held[n:]), max(0, at-n)
	if len(out) == 0 {
		return nil
	}
	_, err := r.w.Write(out)
	return err
}
