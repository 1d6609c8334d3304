package taskfile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// A converter turns nodes into JSON values. The field's type decides what a
// scalar is, not its looks, so that 1.10 stays "1.10" where text is wanted.
type converter struct {
	lines      Lines
	valuesLeft int
	bytesLeft  int
}

// resolve follows an alias and charges for the value, which bounds what aliases expand to.
func (c *converter) resolve(n *yaml.Node, field string) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	c.valuesLeft--
	c.bytesLeft -= len(n.Value)
	if c.valuesLeft < 0 || c.bytesLeft < 0 {
		return nil, invalid(field, c.lines[field], "with its aliases expanded, the file holds more than %d values or %d MiB; write it out plainly, or split it", maxValues, MaxBytes>>20)
	}
	return n, nil
}

func (c *converter) value(n *yaml.Node, t reflect.Type, field string) (any, error) {
	n, err := c.resolve(n, field)
	if err != nil {
		return nil, err
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[[]byte]() {
		t = reflect.TypeFor[string]()
	}
	isObject, isList := t.Kind() == reflect.Struct || t.Kind() == reflect.Map, t.Kind() == reflect.Slice
	switch {
	case n.Kind == yaml.MappingNode && isObject:
		object := map[string]any{}
		return object, c.fill(object, n, t, field, 0)
	case n.Kind == yaml.SequenceNode && isList:
		return c.list(n, t.Elem(), field)
	case field == "":
		return nil, invalid("", n.Line, "the file must hold fields, each written as NAME: VALUE")
	case n.Tag == jsonNull:
		return nil, nil
	case isNull(n, field):
		return nil, invalid(field, c.lines[field], "has no value; give one, in quotes if it is text, or remove it")
	case n.Kind == yaml.ScalarNode && isList && takesOne(t):
		return scalar(n, t.Elem()), nil
	case n.Kind == yaml.ScalarNode && isCount(t, field) && belowOne(scalar(n, t)):
		return nil, invalid(field, c.lines[field], "must be 1 or more; for the default, remove it")
	case n.Kind == yaml.ScalarNode && !isList && !isObject:
		return scalar(n, t), nil
	}
	return nil, invalid(field, c.lines[field], "want %s", wanted(t, field))
}

// isNull reports a value that is left out. Taking it for an omitted field could
// widen a grant or weaken a check. In a list, null and ~ can only be words.
func isNull(n *yaml.Node, field string) bool {
	return isBlank(n) || n.Kind == yaml.ScalarNode && n.Style == 0 && n.Tag == "!!null" && !strings.HasSuffix(field, "]")
}

// isCount reports a field in which a request takes zero for one that was left out. In a list, zero is an exit code.
func isCount(t reflect.Type, field string) bool {
	return t.Kind() == reflect.Int && !strings.HasSuffix(field, "]")
}

func belowOne(value any) bool {
	number, ok := value.(float64)
	return ok && number < 1
}

// takesOne reports whether a list may be given as its only element.
func takesOne(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

func wanted(t reflect.Type, field string) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[protocol.Check]():
		return `a check, such as "run: make test" or {file: notes.txt, contains: done}`
	case t == reflect.TypeFor[[]protocol.Check]():
		return `a list of checks, each starting with "- run:" or "- file:"`
	case t == reflect.TypeFor[[]protocol.BatchTask]():
		return `a list of tasks, each starting with "- ", such as: - {key: parser, objective: Fix the parser}`
	case t == reflect.TypeFor[protocol.BatchTask]():
		return "a task's fields, such as {key: parser, objective: Fix the parser}"
	case strings.HasSuffix("."+field, ".agent") || strings.HasSuffix("."+field, ".command"):
		return `a list of words, such as [sh, -c, "make fix"]`
	case kind == reflect.Slice:
		return "a list, such as [one] or [one, two]"
	case kind == reflect.Struct:
		return "NAME: VALUE fields from: " + strings.Join(fieldNames(t), ", ")
	case kind == reflect.Map:
		return "PATH: TEXT for each file"
	case kind == reflect.String:
		return `text; put quotes around text that starts with [ or {, or holds ": "`
	case kind == reflect.Bool:
		return "true or false"
	}
	return "a number"
}

// decimal leaves out leading zeros, which some read as octal.
var decimal = lazy.Regexp(`^[-+]?(0|[1-9][0-9_]*|\.[0-9]+)(\.[0-9]*)?([eE][-+]?[0-9]+)?$`)

// scalar converts what it can. The rest stays text, for the decoder to refuse.
func scalar(n *yaml.Node, t reflect.Type) any {
	switch word := strings.ToLower(n.Value); {
	case t.Kind() == reflect.String:
	case t.Kind() == reflect.Bool:
		if i := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, word); i >= 0 {
			return i < 3
		}
	case decimal().MatchString(word):
		if f, err := strconv.ParseFloat(strings.ReplaceAll(word, "_", ""), 64); err == nil {
			return f
		}
	}
	return n.Value
}

func (c *converter) list(n *yaml.Node, t reflect.Type, field string) ([]any, error) {
	list := make([]any, len(n.Content))
	for i, item := range n.Content {
		at := fmt.Sprintf("%s[%d]", field, i)
		c.lines[at] = item.Line
		var err error
		if list[i], err = c.value(item, t, at); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// fill adds the entries of a mapping that object lacks, and then those that it merges in with "<<".
func (c *converter) fill(object map[string]any, n *yaml.Node, t reflect.Type, field string, depth int) error {
	var merged []*yaml.Node
	seen := map[string]int{}
	for entry := range slices.Chunk(n.Content, 2) {
		key, err := c.resolve(entry[0], field)
		if err != nil {
			return err
		}
		if key.Kind != yaml.ScalarNode {
			return invalid(field, key.Line, "a field's name must be text; put quotes around a value that starts with {{")
		}
		if key.Style == 0 && (strings.HasPrefix(key.Value, "//") || strings.HasPrefix(key.Value, "/*")) {
			return invalid(field, key.Line, "JSON has no comments, and YAML's start with #; remove this one")
		}
		name, line, at := key.Value, entry[0].Line, below(field, key.Value)
		if first, twice := seen[name]; twice {
			return invalid(at, line, "is given twice, first on line %d; keep one", first)
		}
		seen[name] = line
		if name == "<<" && key.Style == 0 {
			if merged = entry[1:]; entry[1].Kind == yaml.SequenceNode {
				merged = entry[1].Content
			}
			continue
		}
		member, ok := memberType(t, name)
		if !ok {
			return invalid(at, line, "unknown field; %s", suggest(name, fieldNames(t)))
		}
		if _, given := object[name]; !given {
			c.lines[at] = line
			if object[name], err = c.value(entry[1], member, at); err != nil {
				return err
			}
		}
	}
	return c.merge(object, merged, t, field, depth+1)
}

func (c *converter) merge(object map[string]any, sources []*yaml.Node, t reflect.Type, field string, depth int) error {
	for _, source := range sources {
		n, err := c.resolve(source, field)
		if err != nil {
			return err
		}
		if n.Kind != yaml.MappingNode || depth > protocol.MaxDepth {
			return invalid(below(field, "<<"), source.Line, "want an alias of other fields, nested at most %d deep", protocol.MaxDepth)
		}
		if err := c.fill(object, n, t, field, depth); err != nil {
			return err
		}
	}
	return nil
}

// below names a member as the protocol's own complaints do.
func below(field, name string) string {
	return strings.TrimPrefix(fmt.Sprintf("%s.%.200s", field, name), ".")
}
