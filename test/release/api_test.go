//go:build release

package release

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const module = "github.com/tenon-runtime/tenon/"

// public are the packages that other programs may import.
var public = []string{"shared/protocol", "shared/client", "audit"}

func TestTheGoAPIHasNoBreak(t *testing.T) {
	if _, err := exec.LookPath("apidiff"); err != nil {
		t.Fatal("apidiff is not on PATH; run: go install golang.org/x/exp/cmd/apidiff@latest")
	}
	eachRelease(t, func(t *testing.T, r release) {
		for _, pkg := range public {
			old := filepath.Join(t.TempDir(), "api")
			mustRun(t, r.source(t), "apidiff", "-w", old, module+pkg)
			// apidiff exits 0 whatever it finds.
			if breaks := mustRun(t, harness.Root(t), "apidiff", "-incompatible", old, module+pkg); breaks != "" {
				t.Errorf("%s breaks programs that were written against the release:\n%s", pkg, breaks)
			}
		}
	})
}

// apidiff does not look at struct tags, which name the fields of every reply and event.
func TestEveryJSONNameIsKept(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		wantKept(t, "JSON names", jsonNames(t, r.source(t)), jsonNames(t, harness.Root(t)))
	})
}

func jsonNames(t *testing.T, root string) (found facts) {
	for _, pkg := range public {
		for _, path := range glob(t, root, pkg, "*.go") {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			harness.Must(t, err)
			for node := range ast.Preorder(file) {
				if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.IsExported() {
					found = append(found, jsonNamesOf(pkg, spec)...)
				}
			}
		}
	}
	return found
}

func jsonNamesOf(pkg string, spec *ast.TypeSpec) (found facts) {
	for node := range ast.Preorder(spec) {
		field, ok := node.(*ast.Field)
		if !ok || field.Tag == nil {
			continue
		}
		tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json")
		name, options, _ := strings.Cut(tag, ",")
		at := fmt.Sprintf("%s: %s%v", pkg, spec.Name, field.Names)
		found = append(found, fmt.Sprintf("%s is called %q", at, name))
		if !strings.Contains(options, "omit") {
			found = append(found, at+" is always written")
		}
	}
	return found
}

func TestEverySchemaFieldIsKept(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		root := harness.Root(t)
		for _, old := range glob(t, r.source(t), "docs", "schemas", "*.json") {
			name := filepath.Base(old)
			wantInputKept(t, name, decode(t, readFile(t, old)), decode(t, readFile(t, root, "docs", "schemas", name)))
		}
	})
}

var (
	// exitRow is a row of the manual's table of exit codes: the code, the status and some reasons.
	exitRow = regexp.MustCompile("(?m)^\\| (\\d+) \\| `(\\w+)` \\|(.*)\\|$")
	inCode  = regexp.MustCompile("`(\\w+)`")
)

func TestEveryExitCodeIsKept(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		var old, present facts
		for _, row := range exitRow.FindAllStringSubmatch(readFile(t, r.source(t), "docs", "cli.md"), -1) {
			code, status, reasons := row[1], row[2], row[3]
			old = append(old, status+" exits "+code)
			present = append(present, status+" exits "+strconv.Itoa(protocol.Status(status).ExitCode()))
			for _, reason := range inCode.FindAllStringSubmatch(reasons, -1) {
				old = append(old, reason[1]+" is "+status)
				present = append(present, reason[1]+" is "+string(protocol.Reason(reason[1]).Status()))
			}
		}
		wantKept(t, "exit codes", old, present)
	})
}
