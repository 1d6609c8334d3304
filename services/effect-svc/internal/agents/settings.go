package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// maxSettings bounds one of a CLI's settings files.
const maxSettings = 4 << 20

const byteOrderMark = "\xef\xbb\xbf"

// object is a table of settings. What is absent, or of another type than is asked for, reads as empty.
type object map[string]any

func (o object) table(keys ...string) object {
	for _, key := range keys {
		o, _ = o[key].(map[string]any)
	}
	return o
}

func (o object) text(key string) string {
	switch value := o[key].(type) {
	case string:
		return value
	case bool, float64, int64:
		return fmt.Sprint(value)
	}
	return ""
}

// under returns o with the settings of top laid over it, table by table.
func (o object) under(top object) object {
	merged := object{}
	maps.Copy(merged, o)
	for key, value := range top {
		if top.table(key) != nil {
			value = map[string]any(o.table(key).under(top.table(key)))
		}
		merged[key] = value
	}
	return merged
}

func (o object) json() []byte {
	data, _ := json.Marshal(o) // it was parsed from JSON, or is written here
	return data
}

// folder returns the one that a variable names, or else one below the user's home. It is empty if there is neither.
func (u User) folder(variable string, below ...string) string {
	if home := u.Getenv("HOME"); u.Getenv(variable) == "" && home != "" {
		return filepath.Join(append([]string{home}, below...)...)
	}
	return u.Getenv(variable)
}

// reader reads a CLI's settings files, of which any may be absent, and keeps the first error.
type reader struct{ err error }

func (r *reader) fail(name, problem string) {
	r.err = cmp.Or(r.err, fmt.Errorf("%s may choose the agent's model or endpoint, and %s", name, problem))
}

func (r *reader) bytes(dir, name string) []byte {
	if dir == "" {
		return nil
	}
	file := filepath.Join(dir, name)
	if !filepath.IsAbs(file) {
		r.fail(file, "is a relative path; name it in full")
		return nil
	}
	info, err := os.Stat(file)
	switch {
	case absent(err):
		return nil
	case err == nil && !info.Mode().IsRegular():
		return nil
	case err == nil && info.Size() > maxSettings:
		r.fail(file, fmt.Sprintf("is larger than %d MiB; shorten it", maxSettings>>20))
		return nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		r.fail(file, fmt.Sprintf("cannot be read: %v", errors.Unwrap(err)))
	}
	return bytes.TrimPrefix(data, []byte(byteOrderMark))
}

// Each of these matches a JSON string first, so that nothing inside one is taken for a comment or a comma.
var (
	jsonComment   = lazy.Regexp(`("(?:[^"\\]|\\.)*")|//[^\n]*|/\*(?s:.*?)\*/`)
	trailingComma = lazy.Regexp(`("(?:[^"\\]|\\.)*")|,(\s*[}\]])`)
)

func (r *reader) json(dir, name string) object {
	return r.parseJSON(filepath.Join(dir, name), r.bytes(dir, name))
}

// parseJSON allows comments and trailing commas. A parser's own message could quote a key, so none is passed on.
func (r *reader) parseJSON(name string, data []byte) (settings object) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	data = trailingComma().ReplaceAll(jsonComment().ReplaceAll(data, []byte("$1")), []byte("$1$2"))
	if len(bytes.TrimSpace(data)) > 0 && json.Unmarshal(data, &settings) != nil {
		r.fail(name, "is not a JSON object; mend it")
	}
	return settings
}

func (r *reader) toml(dir, name string) object {
	var settings map[string]any
	if err := toml.Unmarshal(r.bytes(dir, name), &settings); err != nil {
		r.fail(filepath.Join(dir, name), "is not valid TOML; mend it")
	}
	return settings
}

var assignment = lazy.Regexp(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\n]*))`)

// dotenv returns nil if the file is absent.
func (r *reader) dotenv(dir, name string) map[string]string {
	data := r.bytes(dir, name)
	if data == nil {
		return nil
	}
	variables := map[string]string{}
	for _, match := range assignment().FindAllStringSubmatch(string(data), -1) {
		variables[match[1]] = strings.TrimSpace(match[2] + match[3] + match[4])
	}
	return variables
}
