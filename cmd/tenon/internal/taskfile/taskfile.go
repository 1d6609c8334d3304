// Package taskfile reads task, directive and batch files, in YAML or JSON.
//
// Reading is strict, and each complaint is a [*protocol.Invalid] with its field
// and line. It does not validate: flags may still complete the spec. Pass the
// error of a later Validate through [Lines.Locate] to give it its line.
package taskfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Limits on a file.
const (
	// MaxBytes bounds a file, and its text once aliases are expanded.
	MaxBytes = protocol.MaxRequestBytes
	// maxValues bounds the values in a file once aliases are expanded.
	maxValues = 100_000
)

// Task reads a task file.
func Task(r io.Reader) (protocol.TaskSpec, Lines, error) { return read[protocol.TaskSpec](r) }

// Directive reads a directive file.
func Directive(r io.Reader) (protocol.DirectiveSpec, Lines, error) {
	return read[protocol.DirectiveSpec](r)
}

// Batch reads a batch file.
func Batch(r io.Reader) (protocol.BatchSpec, Lines, error) { return read[protocol.BatchSpec](r) }

func read[Spec any](r io.Reader) (Spec, Lines, error) {
	var spec, none Spec
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return none, nil, invalid("", 0, "the file cannot be read: %v", err)
	}
	text, err := decodeText(data)
	if err != nil {
		return none, nil, err
	}
	root, err := parse(text)
	if err != nil {
		return none, nil, err
	}
	c := converter{lines: Lines{}, valuesLeft: maxValues, bytesLeft: MaxBytes}
	value, err := c.value(root, reflect.TypeFor[Spec](), "")
	if err != nil {
		return none, nil, err
	}
	// A file goes through the decoder that requests do, so the two cannot drift apart.
	var request bytes.Buffer
	encoder := json.NewEncoder(&request)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return none, nil, invalid("", 0, "%v", err)
	}
	if err := protocol.Decode(request.Bytes(), &spec); err != nil {
		return none, nil, c.lines.Locate(err)
	}
	return spec, c.lines, nil
}

// Lines maps each field that a file gave, such as "checks[1].timeout", to its
// line. The nil Lines stands for no file.
type Lines map[string]int

// Locate returns err with a line, if it is a [*protocol.Invalid] about
// something in the file, and otherwise err as it is. A field that the file left
// out gets the line of what holds it, but an entry that a flag added to a list
// gets none.
func (l Lines) Locate(err error) error {
	bad, ok := errors.AsType[*protocol.Invalid](err)
	if !ok || bad.Line != 0 {
		return err
	}
	for field := bad.Field; ; {
		if line, ok := l[field]; ok {
			return &protocol.Invalid{Field: bad.Field, Line: line, Message: bad.Message}
		}
		dot := strings.LastIndexByte(field, '.')
		if dot < 0 || strings.HasSuffix(field, "]") {
			return err
		}
		field = field[:dot]
	}
}

// Forget drops a field and all below it. Call it when a flag replaces the
// field, so that the file is not blamed for the flag's value.
func (l Lines) Forget(field string) {
	for known := range l {
		if known == field || strings.HasPrefix(known, field+".") || strings.HasPrefix(known, field+"[") {
			delete(l, known)
		}
	}
}

func invalid(field string, line int, format string, args ...any) error {
	return &protocol.Invalid{Field: field, Line: line, Message: fmt.Sprintf(format, args...)}
}
