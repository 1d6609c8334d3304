package main

import (
	"strings"
	"testing"
)

func TestExitCodesAndOutput(t *testing.T) {
	const export = "../../audit/testdata/export-1"
	for _, c := range []struct {
		args           []string
		code           int
		stdout, stderr string
	}{
		{[]string{export}, 0, "unanchored", ""},
		{[]string{"--json", export, "--key", export + "/ledger.pub"}, 0, `"problems":[],"anchored":true`, ""},
		{[]string{t.TempDir(), "--json"}, exitAudit, `{"ok":false,"events":0,"problems":[{"rule":"format","seq":0,`, ""},
		{[]string{export + "/ledger.jsonl"}, exitInvalid, "", "name the whole folder"},
		{[]string{export, "--key", ""}, exitInvalid, "", "name a file"},
		{[]string{export, export}, exitInvalid, "", "name one folder"},
		{[]string{"--json"}, exitInvalid, `"status":"invalid"`, ""},
		{[]string{"--help"}, 0, "Usage:", ""},
	} {
		var stdout, stderr strings.Builder
		code := run(c.args, &stdout, &stderr)
		if code != c.code || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("%q: exit %d, stdout %q, stderr %q", c.args, code, &stdout, &stderr)
		}
	}
}
