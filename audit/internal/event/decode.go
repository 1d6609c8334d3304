package event

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// decode is [json.Unmarshal] for the types of this package. It is here for two reasons. It refuses what two readers
// could take differently, such as a repeated name. And decoding is most of an audit's time, of which this takes less.
func decode(text []byte, into any) error {
	r := &reader{text: text}
	if r.value(reflect.ValueOf(into).Elem()); r.peek() != 0 || r.at < len(text) {
		r.malformed()
	}
	return r.err
}

// A shape is what a type needs: its members by name, or the word that it decodes itself.
type shape struct {
	members map[string]member
	itself  bool
}

type member struct {
	index []int
	bit   uint64 // no type here has more than 64 members
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	known, _ := shapes.Load(t)
	if s, ok := known.(*shape); ok {
		return s
	}
	s := &shape{map[string]member{}, reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())}
	if t.Kind() == reflect.Struct {
		for _, f := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
				s.members[name] = member{f.Index, 1 << len(s.members)}
			}
		}
	}
	shapes.Store(t, s)
	return s
}

func (r *reader) value(v reflect.Value) {
	switch c, kind := r.peek(), v.Kind(); {
	case c == 'n':
		r.word()
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		r.value(v.Elem())
	case kind == reflect.Struct || kind == reflect.Slice:
		r.composite(v, c)
	case kind == reflect.String && c == '"':
		v.SetString(r.unquoted())
	case c == '{' || c == '[' || c == '"' || !setWord(v, r.word()):
		r.misfit()
	}
}

func (r *reader) misfit() { r.failf("a value is not of its field's type") }

func (r *reader) composite(v reflect.Value, c byte) {
	switch s := shapeOf(v.Type()); {
	case s.itself:
		if itself, _ := reflect.TypeAssert[json.Unmarshaler](v.Addr()); itself.UnmarshalJSON(r.skip()) != nil {
			r.misfit()
		}
	case v.Kind() == reflect.Struct && c == '{':
		r.object(v, s)
	case v.Type() == reflect.TypeFor[[]byte]() && c == '"':
		data, err := base64.StdEncoding.DecodeString(r.unquoted())
		if v.SetBytes(data); err != nil {
			r.misfit()
		}
	case v.Kind() == reflect.Slice && c == '[':
		r.each(']', func() {
			v.Grow(1)
			v.SetLen(v.Len() + 1)
			r.value(v.Index(v.Len() - 1))
		})
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		}
	default:
		r.misfit()
	}
}

func (r *reader) object(v reflect.Value, s *shape) {
	var seen uint64
	r.members(func(name []byte) {
		switch m, known := s.members[string(name)]; {
		case !known:
			r.skip()
		case seen&m.bit != 0:
			r.failf("the name %q is given twice", name)
		default:
			seen |= m.bit
			r.value(v.FieldByIndex(m.index))
		}
	})
}

func (r *reader) unquoted() string {
	start := r.at
	inner := r.quoted()
	if bytes.IndexByte(inner, '\\') < 0 {
		return string(inner)
	}
	var text string
	if json.Unmarshal(r.text[start:r.at], &text) != nil {
		r.malformed()
	}
	return text
}

func setWord(v reflect.Value, word []byte) bool {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(string(word) == "true")
		return v.Bool() || string(word) == "false"
	case reflect.Int:
		n, err := strconv.ParseInt(string(word), 10, 0)
		v.SetInt(n)
		return err == nil
	case reflect.Uint64:
		n, err := strconv.ParseUint(string(word), 10, 64)
		v.SetUint(n)
		return err == nil
	case reflect.Float64:
		n, err := strconv.ParseFloat(string(word), 64)
		v.SetFloat(n)
		return err == nil
	default:
		return false
	}
}
