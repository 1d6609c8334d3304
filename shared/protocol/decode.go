package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// ParseRequest decodes and validates the body of a verb. Its error is an [*Invalid].
func ParseRequest(verb Verb, body []byte) (Request, error) {
	request := NewRequest(verb)
	if request == nil {
		return nil, invalidf("", "there is no verb %.80q; the verbs are %v", verb, Verbs())
	}
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}")
	}
	if err := Decode(body, request); err != nil {
		return nil, err
	}
	return request, request.Validate()
}

// Decode reads one JSON object from outside into the struct that v points to. Unlike [json.Unmarshal] it refuses
// unknown and repeated fields, other spellings of a field, bytes that are not UTF-8, and input past the limits.
// Its error is an [*Invalid].
func Decode(data []byte, v any) error {
	if len(data) > MaxRequestBytes {
		return invalidf("", "the request has %d bytes and the limit is %d; split it, or let an agent make the change",
			len(data), MaxRequestBytes)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !utf8.Valid(data) {
		return invalidf("", "the request is not UTF-8; save it as UTF-8")
	}
	w := walker{json.NewDecoder(bytes.NewReader(data))}
	w.UseNumber()
	if err := w.value(reflect.TypeOf(v).Elem(), "", 0); err != nil {
		if invalid, ok := errors.AsType[*Invalid](err); ok {
			return invalid
		}
		return invalidf("", "malformed JSON near byte %d: %v", w.InputOffset(), err)
	}
	if _, err := w.Token(); !errors.Is(err, io.EOF) {
		return invalidf("", "there is more after the JSON object, at byte %d; send one object", w.InputOffset())
	}
	if err := json.Unmarshal(data, v); err != nil {
		return invalidf("", "%v", err)
	}
	return nil
}

// walker holds JSON against a type before anything is decoded, so that each complaint has its field.
type walker struct{ *json.Decoder }

func (w walker) value(t reflect.Type, field string, depth int) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	token, err := w.Token()
	switch {
	case err != nil:
		return err
	case depth > MaxDepth:
		return invalidf(field, "nested more than %d deep", MaxDepth)
	case token == json.Delim('{') && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map):
		return w.object(t, field, depth)
	case token == json.Delim('[') && t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return w.list(t, field, depth)
	default:
		return scalar(token, t, field)
	}
}

func (w walker) list(t reflect.Type, field string, depth int) error {
	for i := 0; w.More(); i++ {
		if i == MaxFiles {
			return invalidf(field, "has more than %d entries", MaxFiles)
		}
		if err := w.value(t.Elem(), fmt.Sprintf("%s[%d]", field, i), depth+1); err != nil {
			return err
		}
	}
	_, err := w.Token()
	return err
}

func (w walker) object(t reflect.Type, field string, depth int) error {
	seen := map[string]bool{}
	for w.More() {
		token, err := w.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		at := strings.TrimPrefix(fmt.Sprintf("%s.%.200s", field, key), ".")
		if seen[key] {
			return invalidf(at, "is given twice")
		}
		if seen[key] = true; len(seen) > MaxFiles {
			return invalidf(field, "has more than %d entries", MaxFiles)
		}
		member, err := memberType(t, key, at)
		if err != nil {
			return err
		}
		if err := w.value(member, at, depth+1); err != nil {
			return err
		}
	}
	_, err := w.Token()
	return err
}

func memberType(t reflect.Type, key, at string) (reflect.Type, error) {
	if t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	fields := fieldsOf(t)
	if member, ok := fields[key]; ok {
		return member, nil
	}
	if len(fields) == 0 {
		return nil, invalidf(at, "unknown field; this request has none, so send {}")
	}
	return nil, invalidf(at, "unknown field; the fields are: %s", strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
}

var fieldCache sync.Map // reflect.Type to the result of fieldsOf

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	cached, _ := fieldCache.Load(t)
	if fields, ok := cached.(map[string]reflect.Type); ok {
		return fields
	}
	fields := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Type
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func scalar(token json.Token, t reflect.Type, field string) error {
	if _, isText := token.(string); isText && t.Kind() == reflect.String {
		return nil
	}
	// A null in a list or a map would quietly become "" or 0, and null in place of the request an empty one.
	nullOK := field != "" && !strings.HasSuffix(field, "]") && !strings.Contains("."+field, ".files.")
	if _, nested := token.(json.Delim); !nested && (token != nil || nullOK) {
		raw, err := json.Marshal(token)
		if err == nil && json.Unmarshal(raw, reflect.New(t).Interface()) == nil {
			return nil
		}
	}
	return invalidf(field, "want %s", wanted(t))
}

func wanted(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[Amount]():
		return `a number from 0 to 1e15, or "unlimited"`
	case t == reflect.TypeFor[Duration]():
		return `a duration such as "90s" or "10m"`
	case t == reflect.TypeFor[[]byte]():
		return "text in base64"
	}
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "a JSON object"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number, not negative"
	}
}
