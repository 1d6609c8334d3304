package scenario

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
)

var ledgers = flag.String("ledgers", "", "a folder for each scenario's events, to compare two versions of the cores byte for byte")

// Run runs each scenario in a folder as a subtest.
func Run(t *testing.T, folder string) {
	files, err := filepath.Glob(filepath.Join(folder, "*.txt"))
	if err != nil || len(files) == 0 {
		t.Fatalf("%s has no scenarios: %v", folder, err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) { runFile(t, file) })
	}
}

func runFile(t *testing.T, file string) {
	text, err := os.ReadFile(file)
	if err != nil || !bytes.HasPrefix(text, []byte("# ")) {
		t.Fatalf("%s must open with a comment that states its rule: %v", file, err)
	}
	var w *world
	datadriven.RunTest(t, file, func(t *testing.T, d *datadriven.TestData) string {
		defer func() {
			if r := recover(); r != nil {
				d.Fatalf(t, "%v\nafter:\n%s", r, w.printed())
			}
		}()
		if w == nil {
			w = newWorld()
			w.setUp()
		}
		return w.block(statements(d))
	})
	if *ledgers != "" {
		if err := os.WriteFile(filepath.Join(*ledgers, filepath.Base(file)), bytes.Join(w.stored, []byte("\n")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// statements returns a block's lines, less its comments. One that ends in a comma goes on in the next.
func statements(d *datadriven.TestData) []string {
	first := d.Cmd
	for _, arg := range d.CmdArgs {
		first += " " + arg.String()
	}
	all := []string{first}
	for line := range strings.Lines(d.Input) {
		text := strings.TrimSpace(line)
		if last := len(all) - 1; strings.HasSuffix(all[last], ",") {
			all[last] += " " + text
		} else if text != "" && text[0] != '#' {
			all = append(all, text)
		}
	}
	return all
}

// must stops a scenario that cannot go on. [runFile] reports where.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func failf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
