package audit_test

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/audit"
)

// FuzzAudit puts any bytes in place of a run of the golden ledger's lines. The audit goes on past a broken chain, so
// they reach the parser and then every rule, in a state that a real ledger led up to.
func FuzzAudit(f *testing.F) {
	export := fstest.MapFS{}
	must(f, fs.WalkDir(os.DirFS(golden), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			export[name] = &fstest.MapFile{Data: read(f, golden, name)}
		}
		return err
	}))
	honest := export["ledger.jsonl"].Data
	lines := slices.Collect(bytes.Lines(honest))
	for i, line := range lines {
		f.Add(uint8(i), uint8(1), line)
		f.Add(uint8(i), uint8(3), lines[(i*31)%len(lines)])
	}
	f.Fuzz(func(t *testing.T, at, count uint8, text []byte) {
		from := int(at) % len(lines)
		ledger := slices.Concat(slices.Concat(lines[:from]...), text, slices.Concat(lines[min(from+int(count), len(lines)):]...))
		files := maps.Clone(export)
		files["ledger.jsonl"] = &fstest.MapFile{Data: ledger}
		report, err := audit.FS(t.Context(), files, audit.Options{})
		must(t, err)
		if report.OK != bytes.Equal(ledger, honest) || !printable(report) {
			t.Errorf("%q", report)
		}
	})
}
