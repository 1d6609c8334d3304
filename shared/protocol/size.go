package protocol

import (
	"strconv"
	"strings"
)

// Limits bound each command of a task. An empty limit is inherited.
type Limits struct {
	// Memory bounds what the command's processes hold together.
	Memory Size `json:"memory,omitempty"`
	// Disk bounds the files that the command makes or changes.
	Disk Size `json:"disk,omitempty"`
}

// Size is a number of bytes with a unit, such as "512M" or "1.5G". K, M, G and T are powers of 1,024.
type Size string

// The bounds of a limit.
const (
	minLimit = 1 << 20
	maxLimit = 1 << 50
)

var sizeForm = lazyRegexp(`^(\d{1,16}(?:\.\d{1,6})?) ?([KMGT])I?B?$`)

// Bytes returns the size, or 0 if it is empty or not a size.
func (s Size) Bytes() int64 {
	parts := sizeForm().FindStringSubmatch(strings.ToUpper(string(s)))
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // the form is a number's
	unit := int64(1024) << (10 * strings.Index("KMGT", parts[2]))
	return int64(min(number*float64(unit), maxLimit+1))
}

func (f *fields) limit(s Size, field string) {
	f.rule(s == "" || s.Bytes() >= minLimit && s.Bytes() <= maxLimit, field, "%.80q is not a size from 1M to 1024T; write it as 512M or 2G", s)
}
