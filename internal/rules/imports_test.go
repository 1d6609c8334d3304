// Package rules holds the house rules, as tests.
package rules

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/tenon-runtime/tenon/"

func under(pkg string, folders ...string) bool {
	for _, folder := range folders {
		if pkg == folder || strings.HasPrefix(pkg, folder+"/") {
			return true
		}
	}
	return false
}

func serviceOf(pkg string) string {
	if parts := strings.Split(pkg, "/"); len(parts) > 1 && parts[0] == "services" {
		return parts[1]
	}
	return ""
}

// broken returns the rule that a file breaks by importing a package, or "".
func broken(file, imported string) string {
	from, test := path.Dir(file), strings.HasSuffix(file, "_test.go")
	to, ours := strings.CutPrefix(imported, module)
	standard := !strings.Contains(strings.Split(imported, "/")[0], ".")
	switch {
	case serviceOf(from) != "" && serviceOf(to) != "" && serviceOf(from) != serviceOf(to):
		return "no service imports another"
	case under(from, "shared") && ours && under(to, "services", "cmd"):
		return "shared imports no service and no command"
	case test:
		return ""
	case under(from, "audit", "cmd/tenon-audit") && !standard && !under(imported, module+"audit", "golang.org/x/mod"):
		return "the auditor imports only the standard library and x/mod"
	case under(from, "shared/protocol", "shared/client") && ours && to != "shared/protocol":
		return "the public packages import none that is not API"
	case under(from, "services", "shared") && from != "shared/natsd" && under(imported, "github.com/nats-io/nats-server", module+"shared/natsd"):
		return "a service's own binary holds no NATS server"
	case under(from, "services", "shared", "cmd") && ours && under(to, "internal", "e2e"):
		return "what is shipped imports no test support"
	}
	return ""
}

// Files are parsed, and not built, so that every platform and build tag is covered.
func TestImports(t *testing.T) {
	root, files := os.DirFS("../.."), 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go":
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if rule := broken(name, imported); rule != "" {
				t.Errorf("%s imports %s, but %s", name, imported, rule)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

func TestEachRuleBites(t *testing.T) {
	for file, imported := range map[string]string{
		"services/effect-svc/effect/a_test.go": module + "services/ledger-svc/hub",
		"shared/bus/a.go":                      module + "services/ledger-svc/hub",
		"audit/a.go":                           module + "shared/protocol",
		"cmd/tenon-audit/main.go":              "github.com/spf13/cobra",
		"shared/client/a.go":                   module + "shared/home",
		"shared/service/a.go":                  module + "shared/natsd",
		"cmd/tenon/main.go":                    module + "internal/harness",
	} {
		if broken(file, imported) == "" {
			t.Errorf("%s may import %s", file, imported)
		}
	}
}
