package redact

import (
	"fmt"
	"slices"
)

// Capture keeps the start and the end of what is written to it. Put it behind
// a Writer, so that the cut cannot split a secret. It is not safe for
// concurrent use.
type Capture struct {
	maxHead, maxTail int
	head, tail       []byte
	total            int64
}

// NewCapture keeps the first head and the last tail bytes.
func NewCapture(head, tail int) *Capture { return &Capture{maxHead: head, maxTail: tail} }

func (c *Capture) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	n := min(len(p), c.maxHead-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, last(p[n:], c.maxTail)...)
	if len(c.tail) > 2*c.maxTail {
		c.tail = append(c.tail[:0], last(c.tail, c.maxTail)...)
	}
	return len(p), nil
}

// Total is the number of bytes written.
func (c *Capture) Total() int64 { return c.total }

// Dropped is the number of bytes that Bytes leaves out.
func (c *Capture) Dropped() int64 { return max(0, c.total-int64(c.maxHead+c.maxTail)) }

// Bytes returns what was kept, with a line that says how much was left out.
func (c *Capture) Bytes() []byte {
	var gap []byte
	if n := c.Dropped(); n > 0 {
		gap = fmt.Appendf(nil, "\n[%d bytes left out]\n", n)
	}
	return slices.Concat(c.head, gap, last(c.tail, c.maxTail))
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
