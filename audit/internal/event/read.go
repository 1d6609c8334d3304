package event

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"

	"golang.org/x/mod/sumdb/tlog"
)

const (
	// maxLine is twice the longest line that Tenon writes.
	maxLine = 4 << 20

	batchBytes = 128 << 10
	batchLines = 512
	maxAhead   = 8
)

var errCut = errors.New("the last line has no newline, so the file was cut short; copy or export it again")

// Line is a line of the ledger with everything that can be worked out from it alone.
type Line struct {
	// Offset and Text place it in the file. Text has no newline.
	Offset int64
	Text   []byte
	// Sum is the hash of Text. Link is what the next line has as prev, and Leaf its hash in the tree; in a stub, those
	// two are the erased line's.
	Sum, Link Sum
	Leaf      tlog.Hash
	// Event is nil if the line cannot be read, and Err then says why.
	Event *Event
	Err   error
	// Inline holds the sum of each blob that rides in the event.
	Inline []Sum
}

// Lines yields the lines of a ledger in order, and decodes a few batches ahead on other cores. An error ends it.
func Lines(r io.Reader) iter.Seq2[*Line, error] {
	return func(yield func(*Line, error) bool) {
		s := newSplitter(r)
		var ahead []chan []Line
		for window := min(2*runtime.GOMAXPROCS(0), maxAhead); ; ahead = ahead[1:] {
			for len(ahead) < window && !s.done {
				batch, decoded := s.batch(), make(chan []Line, 1)
				go func() { decoded <- digest(batch) }()
				ahead = append(ahead, decoded)
			}
			if len(ahead) == 0 {
				break
			}
			batch := <-ahead[0]
			for i := range batch {
				if !yield(&batch[i], nil) {
					return
				}
			}
		}
		if err := s.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, fmt.Errorf("the line is longer than any event can be (%d MiB)", maxLine>>20))
		} else if err != nil {
			yield(nil, err)
		}
	}
}

type splitter struct {
	*bufio.Scanner
	offset int64
	done   bool
}

func newSplitter(r io.Reader) *splitter {
	s := &splitter{Scanner: bufio.NewScanner(r)}
	s.Buffer(make([]byte, 64<<10), maxLine+1)
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1, data[:i], nil
		}
		if atEOF && len(data) > 0 {
			return 0, nil, errCut
		}
		return 0, nil, nil
	})
	return s
}

func (s *splitter) batch() []Line {
	lines := make([]Line, 0, batchLines)
	for start := s.offset; s.offset-start < batchBytes && len(lines) < batchLines; {
		if s.done = !s.Scan(); s.done {
			break
		}
		lines = append(lines, Line{Offset: s.offset, Text: bytes.Clone(s.Bytes())})
		s.offset += int64(len(s.Bytes())) + 1
	}
	return lines
}

func digest(batch []Line) []Line {
	for i := range batch {
		l := &batch[i]
		l.Sum, l.Leaf = sha256.Sum256(l.Text), tlog.RecordHash(l.Text)
		l.Link = l.Sum
		if l.Event, l.Err = Parse(l.Text); l.Err == nil {
			for _, blob := range l.Event.Data.Common().Inline {
				l.Inline = append(l.Inline, sha256.Sum256(blob))
			}
			l.standIn()
		}
	}
	return batch
}
