package proof

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// node is JSON that keeps the order of its members and the spelling of its values, which fingerprints depend on.
type node struct {
	open  byte // '{', '[', or zero for a plain value
	name  string
	value string
	parts []*node
}

func parse(text string) *node {
	n := &node{value: text}
	if text[0] != '{' && text[0] != '[' {
		return n
	}
	n.open, n.value = text[0], ""
	decoder := json.NewDecoder(strings.NewReader(text))
	_, _ = decoder.Token()
	for decoder.More() {
		var name json.Token = strconv.Itoa(len(n.parts))
		if n.open == '{' {
			name, _ = decoder.Token()
		}
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			panic(err)
		}
		part := parse(string(raw))
		part.name, _ = name.(string)
		n.parts = append(n.parts, part)
	}
	return n
}

func (n *node) encode(out *bytes.Buffer) {
	if n.open == 0 {
		out.WriteString(n.value)
		return
	}
	out.WriteByte(n.open)
	for i, part := range n.parts {
		if i > 0 {
			out.WriteByte(',')
		}
		if n.open == '{' {
			out.WriteString(`"` + part.name + `":`)
		}
		part.encode(out)
	}
	out.WriteByte(n.open + '}' - '{') // the closing bracket of either kind
}

func (n *node) String() string {
	var out bytes.Buffer
	n.encode(&out)
	return out.String()
}

func (n *node) clone() *node { return parse(n.String()) }

// at returns what stands at a dotted path, or nil.
func (n *node) at(path string) *node {
	for name := range strings.SplitSeq(path, ".") {
		i := slices.IndexFunc(n.parts, func(part *node) bool { return part.name == name })
		if i < 0 {
			return nil
		}
		n = n.parts[i]
	}
	return n
}

// text returns the value at a path without its quotes, or "".
func (n *node) text(path string) string {
	if n = n.at(path); n == nil {
		return ""
	}
	return strings.Trim(n.value, `"`)
}

// set takes pairs of a path and its JSON. The empty string removes the member.
func (n *node) set(pairs ...string) *node {
	for pair := range slices.Chunk(pairs, 2) {
		parent, name := n, pair[0]
		if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
			parent, name = n.at(name[:dot]), name[dot+1:]
		}
		if pair[1] == "" {
			parent.parts = slices.DeleteFunc(parent.parts, func(part *node) bool { return part.name == name })
			continue
		}
		part := parse(pair[1])
		if part.name = name; parent.at(name) != nil {
			*parent.at(name) = *part
		} else {
			parent.parts = append(parent.parts, part)
		}
	}
	return n
}

// leaves visits every plain value and empty list below n.
func (n *node) leaves(path string, visit func(path string, leaf *node)) {
	for _, part := range n.parts {
		if len(part.parts) == 0 {
			visit(path+part.name, part)
		}
		part.leaves(path+part.name+".", visit)
	}
}
