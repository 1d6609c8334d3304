package protocol_test

import (
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestAHostHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"Pkg.Test": "pkg.test", "*.cdn.test:08080": "*.cdn.test:8080", "registry": "registry", "192.0.2.7:80": "192.0.2.7:80",
		"2001:DB8:0::7": "2001:db8::7", "[::1]": "::1", "[::1]:4873": "[::1]:4873", "1password.test": "1password.test",
	} {
		if got, err := protocol.ParseHost(text); err != nil || got.String() != want {
			t.Errorf("%s is %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestABadEntryOfNetSaysWhatToWrite(t *testing.T) {
	for want, entries := range map[string][]string{
		"with no scheme":       {"https://pkg.test", "ann:secret@pkg.test", "10.0.0.0/8"},
		"from 1 to 65535":      {"pkg.test:", "pkg.test:0", "pkg.test:65536", "pkg.test:*", "pkg.test:+80"},
		"in the usual way":     {"127.1", "2130706433", "0x7f000001", "0177.0.0.1", "::ffff:127.0.0.1", "fe80::1%lo", "*.0.0.1"},
		"want a name":          {"", "*", "*.", "a.*.test", "*pkg.test", ".pkg.test", "pkg.test.", "a b", "[pkg.test]", "a.test\n", strings.Repeat("a.", 127) + "a"},
		"xn--":                 {"bücher.test", "\u212a.test"},
		"write 127.0.0.1:4873": {"localhost:4873", "app.localhost:4873", "0.0.0.0:4873"},
	} {
		for _, entry := range entries {
			spec := protocol.TaskSpec{Proposer: protocol.Proposer{Agent: []string{"a"}}, Grant: protocol.Grant{Net: []string{entry}}}
			if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%q: %v; want %q", entry, err, want)
			}
		}
	}
}
