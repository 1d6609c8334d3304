package visible

import (
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON returns the same JSON value, with each character that [Text] would spell out written as a \u escape.
func JSON(data []byte) []byte {
	out := make([]byte, 0, len(data))
	var state context
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		// Below a space, JSON has only the white space between its values.
		if state.spell(r, size, data[0]) == "" || r < ' ' {
			out = append(out, data[:size]...)
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
		data = data[size:]
	}
	return out
}
