package patch

import (
	"errors"
	"strings"
	"testing"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

func applyDelta(old, delta []byte, limit int) ([]byte, error) {
	return applyFragment(old, fragment(gitdiff.BinaryPatchDelta, delta), limit)
}

// binaryPatch turns f from "\x00a" into "\x00b". Its size is on line 4, and its data starts on line 5.
func binaryPatch(f *gitdiff.BinaryFragment) string {
	ids := fileID(file("\x00a")) + ".." + fileID(file("\x00b"))
	return "diff --git a/f b/f\nindex " + ids + "\nGIT binary patch\n" + f.String()
}

func deltaPatch(delta string) string {
	return binaryPatch(fragment(gitdiff.BinaryPatchDelta, []byte(delta)))
}

func TestBinaryPatchesAsPeopleSaveThem(t *testing.T) {
	literal := binaryPatch(fragment(gitdiff.BinaryPatchLiteral, []byte("\x00b")))
	for _, whole := range []string{literal, deltaPatch("\x02\x02\x90\x01\x01b")} {
		trimmed := strings.TrimSpace(whole)
		for _, patch := range []string{whole, crlf(whole), trimmed, "```\n" + trimmed + "\n```\n"} {
			got, _, err := tree{"f": file("\x00a")}.apply(patch)
			if err != nil || string(got["f"].Data) != "\x00b" {
				t.Errorf("%q: got %v, %v", patch, got, err)
			}
		}
	}
}

func TestBinaryRefusals(t *testing.T) {
	literal := binaryPatch(fragment(gitdiff.BinaryPatchLiteral, []byte("\x00b")))
	header, _, _ := strings.Cut(literal, "literal")
	for name, c := range map[string]struct {
		patch, says string
		line        int
	}{
		"no data":           {header, "damaged", 4},
		"unknown method":    {strings.Replace(literal, "literal", "exact", 1), "damaged", 4},
		"negative size":     {strings.Replace(literal, "literal 2", "literal -2", 1), "damaged", 4},
		"not base85":        {strings.TrimSpace(literal) + "\nA0000,\n", "damaged", 6},
		"after prose":       {"Here:\n\n" + header + "literal 2\nz00000\n", "damaged", 7},
		"empty delta":       {deltaPatch(""), "damaged", 1},
		"copy past the end": {deltaPatch("\x02\x03\x90\x03"), "damaged", 1},
		"huge result":       {deltaPatch("\x02\x80\x80\x80\x80\x08"), "MiB", 1},
		"endless size":      {deltaPatch("\x02" + strings.Repeat("\xff", 20) + "\x01\x90\x02"), "damaged", 1},
	} {
		_, _, err := tree{"f": file("\x00a")}.apply(c.patch)
		if bad, ok := errors.AsType[*Error](err); !ok || bad.Line != c.line || !strings.Contains(bad.Cause, c.says) {
			t.Errorf("%s: got %v, want %q at line %d", name, err, c.says, c.line)
		}
	}
}

func FuzzDelta(f *testing.F) {
	f.Add([]byte("\x00a"), []byte("\x02\x02\x90\x01\x01b"))
	f.Fuzz(func(t *testing.T, old, delta []byte) {
		const limit = 1000
		if out, _ := applyDelta(old, delta, limit); len(out) > limit {
			t.Fatalf("got %d bytes", len(out))
		}
	})
}
