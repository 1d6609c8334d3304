package event

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
)

// Limits on the shape of a line. They bound what decoding it can allocate.
const (
	maxDepth   = 32
	maxMembers = 64
	maxValues  = 500_000
)

var errNotJSON = errors.New("it is not a JSON object")

// scan refuses the JSON that two readers could take differently: repeated names, and names that are not plain lower
// case, which encoding/json would fold. It returns the text of the members v and kind. Syntax is left to the decoder.
func scan(line []byte) (version, kind []byte, err error) {
	if len(line) == 0 || line[0] != '{' || !utf8.Valid(line) {
		return nil, nil, errNotJSON
	}
	names, opened := make([][]byte, 0, 48), make([]int, 0, maxDepth)
	for i, values := 0, 0; i < len(line); i++ {
		switch line[i] {
		case '{', '[':
			if opened = append(opened, len(names)); len(opened) > maxDepth {
				return nil, nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
			}
		case '}', ']':
			if len(opened) == 0 {
				return nil, nil, errNotJSON
			}
			names, opened = names[:opened[len(opened)-1]], opened[:len(opened)-1]
		case ',':
			if values++; values > maxValues {
				return nil, nil, fmt.Errorf("it holds more than %d values", maxValues)
			}
		case '"':
			end := closingQuote(line, i+1)
			if end < 0 || len(opened) == 0 {
				return nil, nil, errNotJSON
			}
			text := line[i+1 : end]
			i = end
			rest, isName := bytes.CutPrefix(skipSpace(line[end+1:]), []byte(":"))
			if !isName {
				continue
			}
			if err := admitName(text, names[opened[len(opened)-1]:]); err != nil {
				return nil, nil, err
			}
			names = append(names, text)
			if len(opened) == 1 && string(text) == "v" {
				version = word(rest)
			} else if len(opened) == 1 && string(text) == "kind" {
				kind = word(rest)
			}
		}
	}
	if version == nil || kind == nil {
		return nil, nil, errors.New("it is not an event of a Tenon ledger: it lacks v or kind")
	}
	return version, kind, nil
}

func closingQuote(line []byte, from int) int {
	for {
		n := bytes.IndexByte(line[from:], '"')
		if n < 0 {
			return -1
		}
		at, escaped := from+n, false
		for back := at - 1; line[back] == '\\'; back-- {
			escaped = !escaped
		}
		if !escaped {
			return at
		}
		from = at + 1
	}
}

func admitName(name []byte, siblings [][]byte) error {
	for _, c := range name {
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '_' {
			return fmt.Errorf("the name %.80q is not in plain lower case", name)
		}
	}
	for _, other := range siblings {
		if bytes.Equal(name, other) {
			return fmt.Errorf("the name %.80q is given twice", name)
		}
	}
	if len(siblings) == maxMembers {
		return fmt.Errorf("an object has more than %d members", maxMembers)
	}
	return nil
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

// word returns the number or simple string with which text begins.
func word(text []byte) []byte {
	text = bytes.TrimPrefix(skipSpace(text), []byte(`"`))
	return text[:max(bytes.IndexAny(text, "\",} \t"), 0)]
}
