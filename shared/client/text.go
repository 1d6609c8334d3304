package client

import (
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// notUTF8 finds text in a request that JSON would alter, by putting U+FFFD in place of each byte that is not UTF-8.
func notUTF8(v reflect.Value, field string) *protocol.Invalid {
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			message := fmt.Sprintf("%.80q is not UTF-8, and could not be recorded as it is; use UTF-8, or keep those bytes in a file", v.String())
			return &protocol.Invalid{Field: strings.TrimPrefix(field, "."), Message: message}
		}
	case reflect.Pointer, reflect.Interface:
		return notUTF8(v.Elem(), field)
	case reflect.Struct:
		for member, value := range v.Fields() {
			if bad := notUTF8InMember(member, value, field); bad != nil {
				return bad
			}
		}
	case reflect.Slice, reflect.Array:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return nil // bytes go as base64
		}
		for i := range v.Len() {
			if bad := notUTF8(v.Index(i), fmt.Sprintf("%s[%d]", field, i)); bad != nil {
				return bad
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			if bad := notUTF8(key, field); bad != nil {
				return bad
			}
			if bad := notUTF8(value, fmt.Sprintf("%s.%.200v", field, key)); bad != nil {
				return bad
			}
		}
	}
	return nil
}

func notUTF8InMember(member reflect.StructField, value reflect.Value, field string) *protocol.Invalid {
	name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
	switch {
	case member.Anonymous && name == "":
		return notUTF8(value, field)
	case name == "-" || !member.IsExported():
		return nil
	case name == "":
		return notUTF8(value, field+"."+member.Name)
	default:
		return notUTF8(value, field+"."+name)
	}
}
