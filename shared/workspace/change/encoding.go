package change

import (
	"bytes"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// The encoding is hashed, and approvals bind that hash, so it evolves by these rules:
//
//   - One change has exactly one encoding, and Decode refuses every other spelling.
//   - The meaning and bytes of version 1 never change. A new field or type needs a new number in the header.
//   - A change that an older version can express is still written in that version, so that its hash stays.
//   - Every version that was ever written stays readable.
//
// Version 1:
//
//	change = "tenon change 1\n" *( entry " " entry " " path NUL )
//	entry  = "-" / type ":" 3octal ":" size ":" 64hex
const header = "tenon change 1\n"

// Encode returns the stored bytes of c. An empty change is the header alone.
func (c Change) Encode() []byte {
	data := append(make([]byte, 0, len(header)+192*len(c)), header...)
	for _, f := range c {
		data = append(appendEntry(data, f.Before), ' ')
		data = append(appendEntry(data, f.After), ' ')
		data = append(append(data, f.Path...), 0)
	}
	return data
}

// Hash names c: it is the hash of its encoding.
func (c Change) Hash() protocol.Hash { return protocol.HashOf(c.Encode()) }

// Decode reads a stored change. It accepts only what Encode writes for a valid change.
func Decode(data []byte) (Change, error) {
	body, ok := bytes.CutPrefix(data, []byte(header))
	if !ok {
		return nil, fmt.Errorf("%w: it does not start with %q; a newer Tenon may have written it", ErrInvalid, header)
	}
	count := bytes.Count(body, []byte{0})
	if count > MaxFiles {
		return nil, fmt.Errorf("%w: it has %d files and the limit is %d", ErrTooLarge, count, MaxFiles)
	}
	c := make(Change, count)
	for i := range c {
		var record []byte
		record, body, _ = bytes.Cut(body, []byte{0})
		before, rest, _ := strings.Cut(string(record), " ")
		after, path, _ := strings.Cut(rest, " ")
		c[i] = File{Path: path, Before: parseEntry(before), After: parseEntry(after)}
	}
	// Whatever parseEntry could not read comes out differently here.
	if !bytes.Equal(c.Encode(), data) {
		return nil, fmt.Errorf("%w: its bytes are not in the stored form", ErrInvalid)
	}
	if err := c.Validate(); err != nil {
		return nil, err
	}
	return c, nil
}

func appendEntry(data []byte, e *Entry) []byte {
	if e == nil {
		return append(data, '-')
	}
	return fmt.Appendf(data, "%c:%03o:%d:%s", e.Type, uint32(e.Mode), e.Size, e.Hash.Hex())
}

func parseEntry(text string) *Entry {
	fields := strings.SplitN(text, ":", 4)
	if len(fields) != 4 || len(fields[0]) != 1 {
		return nil
	}
	mode, modeErr := strconv.ParseUint(fields[1], 8, 9)
	size, sizeErr := strconv.ParseInt(fields[2], 10, 64)
	if modeErr != nil || sizeErr != nil {
		return nil
	}
	return &Entry{Type: Type(fields[0][0]), Mode: fs.FileMode(mode), Size: size, Hash: protocol.Hash("sha256:" + fields[3])}
}
