package houserules

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	tenonInternal = "cmd/tenon/internal"
	cli           = tenonInternal + "/cli"
	cobra         = "github.com/spf13/cobra"
)

// cliMayImport is what parsing and printing take, besides the packages beside cli, which do the work.
var cliMayImport = []string{
	"bytes", "cmp", "context", "errors", "fmt", "log/slog", "runtime", "runtime/debug", "slices", "strconv", "strings",
	"time", "unicode/utf8", cobra, "github.com/spf13/pflag",
	"audit", "shared/protocol", "shared/platform/visible", "shared/rules/work",
}

// cliMayName lists all that cli may use of the packages that reach files, processes and the network.
var cliMayName = map[string][]string{
	"io/fs":                   {"ErrExist"},
	"net":                     {"SplitHostPort"},
	"os":                      {"Args", "Interrupt", "Stderr", "Stdout"},
	"os/signal":               {"NotifyContext"},
	"path/filepath":           {"Join"},
	"syscall":                 {"SIGTERM"},
	"shared/client":           {"Event"},
	"shared/platform/home":    {"Home"},
	"shared/platform/service": {"CheckHealth"},
}

// splitFaults returns how a file of the tenon command breaks the split between its commands and their work.
func splitFaults(t *testing.T, name string, source []byte) (faults []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string]string{}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		local := path.Base(imported)
		if spec.Name != nil {
			local = spec.Name.Name
		}
		imports[local] = strings.TrimPrefix(imported, module)
	}
	if under(path.Dir(name), cli) {
		return workIn(file, imports)
	}
	for _, imported := range imports {
		if imported == cobra {
			faults = append(faults, "imports cobra, but commands are defined in package cli alone")
		}
	}
	return faults
}

// workIn returns what a file of package cli does besides parsing, calling and printing.
func workIn(file *ast.File, imports map[string]string) (faults []string) {
	fault := func(what string) {
		faults = append(faults, fmt.Sprintf("%s, but a command only parses, calls and prints; put the work in a package beside cli", what))
	}
	for _, imported := range imports {
		_, inPart := cliMayName[imported]
		if !inPart && !slices.Contains(cliMayImport, imported) && !under(imported, tenonInternal) {
			fault("imports " + imported)
		}
	}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.GoStmt, *ast.SelectStmt:
			fault("starts or waits for a goroutine")
		case *ast.SelectorExpr:
			pkg, ok := node.X.(*ast.Ident)
			if !ok {
				continue
			}
			allowed, inPart := cliMayName[imports[pkg.Name]]
			if inPart && !slices.Contains(allowed, node.Sel.Name) {
				fault("uses " + pkg.Name + "." + node.Sel.Name)
			}
		}
	}
	return faults
}

func TestACommandOnlyParsesCallsAndPrints(t *testing.T) {
	commands := 0
	eachSource(t, func(name string, source []byte) {
		if !under(name, tenonInternal) || strings.HasSuffix(name, "_test.go") {
			return
		}
		if under(name, cli) {
			commands++
		}
		for _, fault := range splitFaults(t, name, source) {
			t.Errorf("%s %s", name, fault)
		}
	})
	if commands == 0 {
		t.Errorf("%s holds no file", cli)
	}
}

func TestTheSplitBites(t *testing.T) {
	for source, pkg := range map[string]string{
		`import "os/exec"`: "cli",
		`import "` + module + `shared/platform/keyfile"`: "cli",
		`import "os"; var _ = os.ReadFile`:               "cli",
		`import system "os"; var _ = system.Getenv`:      "cli",
		`func f() { go f() }`:                            "cli",
		`func f() { select {} }`:                         "cli",
		`import "` + cobra + `"`:                         "watch",
	} {
		if splitFaults(t, path.Join(tenonInternal, pkg, "a.go"), []byte("package a; "+source)) == nil {
			t.Errorf("package %s may hold: %s", pkg, source)
		}
	}
}
