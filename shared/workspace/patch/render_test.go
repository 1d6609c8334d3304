package patch

import (
	"io/fs"
	"strings"
	"testing"
)

func TestAChangeOfModeShowsAndThePatchStillApplies(t *testing.T) {
	withMode := func(mode fs.FileMode, text string) *File { return &File{Mode: mode, Data: []byte(text)} }
	before := tree{"a": file("1\n"), "b\n+b": withMode(0o600, "1\n"), "c": file("\x00a"), "d": withMode(0o664, "1\n"), "e": file("1\n")}
	after := tree{"a": file("2"), "b\n+b": file("1\n"), "c": file("\x00b"), "d": file("2\n"), "e": withMode(0o755, "1\n")}
	text := string(Render(changes(before, after)))
	for _, line := range []string{`# mode 0600 -> 0644 "b\012+b"`, "# mode 0664 -> 0644 d"} {
		if !strings.Contains(text, "\n"+line+"\n") || strings.Count(text, "# mode") != 2 {
			t.Errorf("want two notes, and %s, in\n%s", line, text)
		}
	}
	after["b\n+b"].Mode, after["d"].Mode = 0o600, 0o664
	if got, repairs, err := before.apply(text); err != nil || len(repairs) > 0 || got.String() != after.String() {
		t.Errorf("got %v, %q, %v", got, repairs, err)
	}
}
