//go:build guards

package scenario_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A rule is a place in a core that can be cut. There are five sorts:
//
//   - a function whose one result is a *protocol.Problem, which is made to return nil;
//   - a function whose one result is a bool, which is made always true, and always false;
//   - a single refusal, which is made nil: a call with a message that gives a problem, or the return of a named one;
//   - each part of a condition of the form A && B in such a call, which is made true;
//   - a case or an if that returns one of the scheduler's steps, which is made not to match.
type rule struct {
	core, where, function, what string
}

// isPart reports whether it is a part of a condition, which another part often implies.
func (r rule) isPart() bool { return strings.HasPrefix(r.what, "needs ") }

func (r rule) String() string { return strings.TrimSpace(r.where + " " + r.function + " " + r.what) }

// switches is added to each core. With RULE_CUT=N it cuts that rule. With none it prints each rule that has an effect.
const switches = `package %s

import (
	"fmt"
	"os"
)

var ruleCut = os.Getenv("RULE_CUT")

func cuttable[T comparable](rule string, outcome T) (none T) {
	if ruleCut == "" && outcome != none {
		fmt.Println("rule", rule)
	}
	if ruleCut == rule {
		return none
	}
	return outcome
}
`

// cutter finds the rules, and makes sources in which each is behind a switch.
type cutter struct {
	files   *token.FileSet
	rules   []rule
	sources map[string]string
	// problems holds the names of the functions and variables that give a problem.
	problems map[string]bool
	inserts  []insert
}

type insert struct {
	at   token.Pos
	text string
}

// buildWithCuts returns the rules, and this package's tests built so that RULE_CUT can cut any one.
func buildWithCuts(t *testing.T) (rules []rule, binary string) {
	c := &cutter{files: token.NewFileSet(), sources: map[string]string{}, problems: map[string]bool{"Problemf": true}}
	files := parseCores(t, c.files)
	for _, file := range files {
		c.findProblems(file)
	}
	for _, file := range files {
		c.cutFile(t, file)
	}
	dir, replace := t.TempDir(), map[string]string{}
	for path, text := range c.sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		must(t, os.WriteFile(replace[path], []byte(text), 0o644))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o644))
	binary = filepath.Join(dir, "scenarios")
	goTool(t, "test", "-c", "-tags=guards", "-vet=off", "-overlay="+filepath.Join(dir, "overlay.json"), "-o", binary)
	return c.rules, binary
}

func parseCores(t *testing.T, files *token.FileSet) (parsed []*ast.File) {
	top, err := filepath.Abs(root)
	must(t, err)
	for _, c := range cores {
		for _, pkg := range c.packages {
			paths, _ := filepath.Glob(filepath.Join(top, pkg, "*.go"))
			if len(paths) == 0 {
				t.Fatalf("there is no package %s; mend the list of cores", pkg)
			}
			for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
				file, err := parser.ParseFile(files, path, nil, 0)
				must(t, err)
				parsed = append(parsed, file)
			}
		}
	}
	return parsed
}

func coreOf(path string) string {
	holds := func(pkg string) bool { return strings.HasSuffix(filepath.Dir(path), pkg) }
	return cores[slices.IndexFunc(cores, func(c core) bool { return slices.ContainsFunc(c.packages, holds) })].name
}

func returnsOnly(f *ast.FuncType, result string) bool {
	return f.Results.NumFields() == 1 && types.ExprString(f.Results.List[0].Type) == result
}

func (c *cutter) findProblems(file *ast.File) {
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			if returnsOnly(n.Type, "*protocol.Problem") {
				c.problems[n.Name.Name] = true
			}
			return false
		case *ast.ValueSpec:
			if len(n.Values) == 1 && strings.HasPrefix(types.ExprString(n.Values[0]), "protocol.Problemf(") {
				c.problems[n.Names[0].Name] = true
			}
		}
		return true
	})
}

func (c *cutter) cutFile(t *testing.T, file *ast.File) {
	c.inserts = nil
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok {
			c.cutFunction(f)
		}
	}
	path := c.files.Position(file.Pos()).Filename
	source, err := os.ReadFile(path)
	must(t, err)
	slices.SortStableFunc(c.inserts, func(a, b insert) int { return cmp.Compare(a.at, b.at) })
	for _, in := range slices.Backward(c.inserts) {
		source = slices.Insert(source, int(in.at-file.FileStart), []byte(in.text)...)
	}
	c.sources[path] = string(source)
	c.sources[filepath.Join(filepath.Dir(path), "cuttable.go")] = fmt.Sprintf(switches, file.Name.Name)
}

func (c *cutter) cutFunction(f *ast.FuncDecl) {
	// add records a rule, and returns the start of the call that switches it.
	add := func(at token.Pos, what string) string {
		place := c.files.Position(at)
		where := fmt.Sprint(filepath.Base(place.Filename), ":", place.Line)
		c.rules = append(c.rules, rule{coreOf(place.Filename), where, f.Name.Name, what})
		return fmt.Sprintf(`cuttable("%d", `, len(c.rules)-1)
	}
	wrap := func(e ast.Expr, what string) {
		c.inserts = append(c.inserts, insert{e.Pos(), add(e.Pos(), what)}, insert{e.End(), ")"})
	}
	if returnsOnly(f.Type, "*protocol.Problem") {
		opening := "return " + add(f.Pos(), "") + "func() *protocol.Problem {"
		c.inserts = append(c.inserts, insert{f.Body.Lbrace + 1, opening}, insert{f.Body.Rbrace, "}())"})
	}
	if returnsOnly(f.Type, "bool") {
		opening := "return " + add(f.Pos(), "is never true") + "!" + add(f.Pos(), "is never false") + "!func() bool {"
		c.inserts = append(c.inserts, insert{f.Body.Lbrace + 1, opening}, insert{f.Body.Rbrace, "}()))"})
	}
	choosesStep := returnsOnly(f.Type, "step")
	ast.Inspect(f.Body, func(n ast.Node) bool {
		var conditions []ast.Expr
		switch n := n.(type) {
		case *ast.IfStmt:
			conditions = returning([]ast.Expr{n.Cond}, n.Body.List)
		case *ast.SwitchStmt:
			for _, clause := range n.Body.List {
				if clause := clause.(*ast.CaseClause); n.Tag == nil {
					conditions = append(conditions, returning(clause.List, clause.Body)...)
				}
			}
		case *ast.ReturnStmt:
			for _, result := range n.Results {
				if name := lastName(result); c.problems[name] && !choosesStep {
					wrap(result, "returns "+name)
				}
			}
		case *ast.CallExpr:
			if message := c.message(n); message != "" && !choosesStep {
				for _, part := range conjuncts(n.Args[0]) {
					opening := "!" + add(part.Pos(), "needs "+types.ExprString(part)) + "!("
					c.inserts = append(c.inserts, insert{part.Pos(), opening}, insert{part.End(), "))"})
				}
				wrap(n, strconv.Quote(message))
				return false
			}
		}
		for _, condition := range conditions {
			if choosesStep {
				wrap(condition, "when "+types.ExprString(condition))
			}
		}
		return true
	})
}

// conjuncts returns the parts of A && B && C, and nothing of any other expression.
func conjuncts(e ast.Expr) []ast.Expr {
	and, ok := e.(*ast.BinaryExpr)
	if !ok || and.Op != token.LAND {
		return nil
	}
	if left := conjuncts(and.X); left != nil {
		return append(left, and.Y)
	}
	return []ast.Expr{and.X, and.Y}
}

// returning returns the conditions of a branch that does nothing but return.
func returning(conditions []ast.Expr, body []ast.Stmt) []ast.Expr {
	if len(body) == 1 {
		if _, returns := body[0].(*ast.ReturnStmt); returns {
			return conditions
		}
	}
	return nil
}

// message returns the longest text among the arguments of a call that gives a problem, or "".
func (c *cutter) message(call *ast.CallExpr) string {
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && (method.Sel.Name == "At" || method.Sel.Name == "On") {
		if inner, ok := method.X.(*ast.CallExpr); ok {
			return c.message(inner)
		}
	}
	longest := ""
	for _, arg := range call.Args {
		literal, ok := arg.(*ast.BasicLit)
		if !ok || !c.problems[lastName(call.Fun)] {
			continue
		}
		if text, _ := strconv.Unquote(literal.Value); len(text) > len(longest) {
			longest = text
		}
	}
	return longest
}

func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	default:
		return ""
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
