package visible

import (
	"io"
	"unicode/utf8"
)

const (
	escape = 0x1b
	// maxColourBytes bounds what is held back while it may be a colour code.
	maxColourBytes = 64
)

// A Writer passes a program's live output on to a terminal as [Text] would,
// with two differences: colour codes are dropped, and a carriage return ends
// the line, so that a progress bar cannot write over what was shown.
// How the output is cut into writes makes no difference. A Writer is not safe
// for concurrent use.
type Writer struct {
	w       io.Writer
	held    []byte // the start of a character or of a colour code
	state   context
	midLine bool
	afterCR bool // a CR has just ended the line, so an LF must not end another
}

// NewWriter returns a Writer that writes to w. Close it when the output ends.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Write shows p, holding back an unfinished character or colour code.
func (w *Writer) Write(p []byte) (int, error) {
	if err := w.show(append(w.held, p...), false); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close shows what was held back. It does not close the underlying writer.
func (w *Writer) Close() error { return w.show(w.held, true) }

func (w *Writer) show(in []byte, final bool) error {
	out := make([]byte, 0, len(in))
	for len(in) > 0 {
		n, unfinished := colourCode(in)
		if !final && (unfinished || !utf8.FullRune(in)) {
			break
		}
		if n == 0 {
			out, n = w.appendRune(out, in)
		}
		in = in[n:]
	}
	w.held = append([]byte(nil), in...)
	if len(out) == 0 {
		return nil
	}
	_, err := w.w.Write(out)
	return err
}

func (w *Writer) appendRune(out, in []byte) ([]byte, int) {
	r, size := utf8.DecodeRune(in)
	spelled := w.state.spell(r, size, in[0])
	switch {
	case r == '\r':
		if w.midLine {
			out = append(out, '\n')
			w.midLine, w.afterCR = false, true
		}
		return out, size
	case r == '\n' && w.afterCR:
	case spelled == "" || isLayout(r):
		out = append(out, in[:size]...)
	default:
		out = append(out, spelled...)
	}
	w.midLine, w.afterCR = r != '\n', false
	return out, size
}

// colourCode returns the length of the colour code that starts in, if any, or
// whether more bytes could make one. The "erase in line" code, which compilers
// and grep send with each colour, counts as one.
func colourCode(in []byte) (n int, unfinished bool) {
	if in[0] != escape || len(in) > 1 && in[1] != '[' {
		return 0, false
	}
	for i := 2; i < min(len(in), maxColourBytes); i++ {
		if c := in[i]; c == 'm' || c == 'K' {
			return i + 1, false
		} else if c < '0' || c > ';' {
			return 0, false
		}
	}
	return 0, len(in) < maxColourBytes
}
