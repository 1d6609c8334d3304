package merge

import "bytes"

// A lineID is the same for lines with the same bytes, ending included.
type lineID int32

// A span is the lines from start up to end, counted from 0.
type span struct{ start, end int }

func (s span) len() int          { return s.end - s.start }
func (s span) shift(by int) span { return span{s.start + by, s.end + by} }

// A text is a file cut into lines.
type text struct {
	data    []byte
	ids     []lineID
	offsets []int // where each line starts, and where the last ends
}

// split gives each line its id from numbers, and adds the lines that are new.
func split(data []byte, numbers map[string]lineID) text {
	lines := countLines(data)
	t := text{data: data, ids: make([]lineID, 0, lines), offsets: make([]int, 1, lines+1)}
	end := 0
	for line := range bytes.Lines(data) {
		id, known := numbers[string(line)]
		if !known {
			id = lineID(len(numbers))
			numbers[string(line)] = id
		}
		end += len(line)
		t.ids = append(t.ids, id)
		t.offsets = append(t.offsets, end)
	}
	return t
}

func (t text) in(s span) []lineID    { return t.ids[s.start:s.end] }
func (t text) bytesIn(s span) []byte { return t.data[t.offsets[s.start]:t.offsets[s.end]] }

func countLines(data []byte) int {
	n := bytes.Count(data, []byte("\n"))
	if lacksNewline(data) {
		n++
	}
	return n
}

func lacksNewline(data []byte) bool { return len(data) > 0 && data[len(data)-1] != '\n' }

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), binaryProbe)], 0) >= 0 }

func isTooLarge(data []byte) bool { return len(data) > MaxBytes || countLines(data) > MaxLines }
