// Package event reads the lines of a ledger. It follows docs/ledger-format.md, and uses none of the runtime's types.
package event

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// format is the newest format that this package reads.
const format = 1

// Seq is the position of an event, from 1. Zero cites nothing.
type Seq = uint64

// Sum is a SHA-256 sum.
type Sum = [sha256.Size]byte

// Hash is a Sum as events write it. The empty Hash names nothing.
type Hash string

// HashOf returns the Hash that stands for sum.
func HashOf(sum Sum) Hash { return Hash("sha256:" + hex.EncodeToString(sum[:])) }

// Sum returns the sum that h stands for, and false if h is malformed.
func (h Hash) Sum() (Sum, bool) {
	digits, prefixed := strings.CutPrefix(string(h), "sha256:")
	sum, ok := ParseSum(digits)
	return sum, ok && prefixed
}

// String shortens h for a message.
func (h Hash) String() string {
	if h == "" {
		return "(none)"
	}
	return string(h[:min(len(h), len("sha256:")+12)])
}

// ParseSum reads 64 lower-case hex digits.
func ParseSum(digits string) (sum Sum, ok bool) {
	if len(digits) != 2*len(sum) || strings.ContainsAny(digits, "ABCDEF") {
		return sum, false
	}
	_, err := hex.Decode(sum[:], []byte(digits))
	return sum, err == nil
}

// Event is one line.
type Event struct {
	Header
	Data Data
}

// Header is what a line holds besides its data.
type Header struct {
	V     int       `json:"v"`
	Seq   Seq       `json:"seq"`
	Prev  string    `json:"prev"`
	Time  time.Time `json:"time"`
	Kind  string    `json:"kind"`
	Actor string    `json:"actor"`
	Task  string    `json:"task"`
	Cause Seq       `json:"cause"`
	// Erased is set in a stub.
	Erased *Stub `json:"erased"`
}

// Data points to the data of an event, in the type that belongs to its kind.
type Data interface{ Common() *Base }

// Base holds what the data of any event may have.
type Base struct {
	Request Seq      `json:"request"`
	Inline  [][]byte `json:"inline"`
}

// Common returns b.
func (b *Base) Common() *Base { return b }

// A span is a value that is decoded later. Unlike a RawMessage, it is part of the text and no copy.
type span []byte

func (s *span) UnmarshalJSON(text []byte) error {
	*s = text
	return nil
}

// Parse reads one line, without its newline.
func Parse(line []byte) (*Event, error) {
	if len(line) == 0 || line[0] != '{' || !utf8.Valid(line) {
		return nil, errors.New("it is not a JSON object in UTF-8")
	}
	var outer struct {
		Header
		Data span `json:"data"`
	}
	err := decode(line, &outer)
	newData, known := kinds[outer.Kind]
	const advice = "if a newer Tenon wrote it, use that release's auditor"
	switch {
	case outer.V > format:
		return nil, fmt.Errorf("it is in format %d, and this auditor reads format %d; %s", outer.V, format, advice)
	case err != nil:
		return nil, err
	case outer.V != format || outer.Kind == "" || outer.Data == nil:
		return nil, errors.New("it is not an event of a Tenon ledger: it lacks v, kind or data")
	case !known:
		return nil, fmt.Errorf("its kind %.80q is not known; %s", outer.Kind, advice)
	}
	e := &Event{outer.Header, newData()}
	if e.Erased != nil {
		e.Erased.Text = line
	}
	if err := decode(outer.Data, e.Data); err != nil {
		return nil, err
	}
	if r, ok := e.Data.(*Received); ok {
		if err := r.readBody(); err != nil {
			return nil, fmt.Errorf("its body does not fit its verb: %w", err)
		}
	}
	return e, nil
}
