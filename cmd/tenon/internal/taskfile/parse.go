package taskfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

func decodeText(data []byte) (string, error) {
	if len(data) > MaxBytes {
		return "", invalid("", 0, "the file is larger than %d MiB; split the task, or let an agent make the change", MaxBytes>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return "", invalid("", 0, "the file is not readable text; save it as UTF-8")
	}
	n := 0
	for line := range strings.Lines(text) {
		if n++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", invalid("", n, "the file is not UTF-8; save it as UTF-8")
		}
	}
	return text, nil
}

var looksLikeJSON = lazy.Regexp(`^\s*(//|/\*|\{\s*["/])`)

// parse returns the file's one document. JSON has its own parser, because
// YAML's refuses some of it, such as surrogate pairs and long keys.
func parse(text string) (*yaml.Node, error) {
	if json.Valid([]byte(text)) {
		p := jsonParser{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
		p.UseNumber()
		return p.node()
	}
	root, err := parseYAML(text)
	if err != nil && looksLikeJSON().MatchString(text) {
		if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(any))); ok {
			return nil, invalid("", 1+strings.Count(text[:max(bad.Offset-1, 0)], "\n"), "this is not valid JSON (%v); look for a missing comma or quote, and remove any comments", bad)
		}
	}
	return root, err
}

func parseYAML(text string) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, invalid("", 1, "the file is empty; write its fields as NAME: VALUE, or start one with tenon init")
		case errors.Is(err, io.EOF):
			return root, refuseTags(root)
		case err != nil:
			return nil, syntaxError(err, text)
		case len(doc.Content) == 0 || isBlank(doc.Content[0]):
		case root != nil:
			return nil, invalid("", doc.Content[0].Line, "a second document starts here; give each its own file")
		default:
			root = doc.Content[0]
		}
	}
}

func isBlank(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value == "" }

// refuseTags keeps "run: ! grep x" from losing its "!", which YAML takes for a tag.
func refuseTags(n *yaml.Node) error {
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" || n.Tag == "!" {
		return invalid("", n.Line, `YAML takes a leading "!" for a tag; put the whole value in quotes`)
	}
	for _, child := range n.Content {
		if err := refuseTags(child); err != nil {
			return err
		}
	}
	return nil
}

func syntaxError(err error, text string) error {
	bad, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return invalid("", 0, "this is not valid YAML: %v", err)
	}
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	line, message := min(max(bad.Mark.Line, 1), len(lines)), bad.Message
	if from := bad.ContextMark.Line; from > 0 && from < line {
		message += fmt.Sprintf(" %s from line %d", bad.ContextMsg, from)
	}
	advice := "check the indentation, and put quotes around text that holds \": \" or starts with a symbol"
	switch source := lines[line-1]; {
	case strings.HasPrefix(strings.TrimLeft(source, " "), "\t"):
		advice = "indent with spaces, not tabs"
	case strings.HasPrefix(source, "```"):
		advice = "remove the code fence"
	case strings.Contains(text, "\u00a0"):
		advice = "the file holds no-break spaces, as text copied from a web page does; make them plain spaces"
	case strings.Contains(bad.ContextMsg+bad.Message, "alias") || strings.Contains(bad.Message, "anchor"):
		advice = `put quotes around a pattern that starts with *, as in "**/*_test.go"`
	}
	return invalid("", line, "this is not valid YAML (%.200s); %s", message, advice)
}

// A jsonParser turns valid JSON into the nodes that YAML would give.
type jsonParser struct {
	*json.Decoder
	text         string
	offset, line int
	values       int
}

// jsonNull tags JSON's null, which unlike YAML's cannot be text without its quotes.
const jsonNull = "json null"

func (p *jsonParser) node() (*yaml.Node, error) {
	token, err := p.Token()
	if err != nil {
		return nil, invalid("", p.line, "this is not valid JSON: %v", err)
	}
	end := int(p.InputOffset())
	p.line, p.offset = p.line+strings.Count(p.text[p.offset:end], "\n"), end
	if p.values++; p.values > 2*maxValues {
		return nil, invalid("", p.line, "the file holds more than %d values; split it", maxValues)
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case nil:
		n.Tag, n.Value = jsonNull, "null"
	case string:
		n.Style, n.Value = yaml.DoubleQuotedStyle, token
	case json.Delim:
		if n.Kind = yaml.SequenceNode; token == '{' {
			n.Kind = yaml.MappingNode
		}
		for p.More() {
			child, err := p.node()
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = p.Token()
	default:
		n.Value = fmt.Sprint(token)
	}
	return n, err
}
