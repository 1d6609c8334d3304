package pattern

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

var files = []string{
	"Makefile", "BUILD", "tests/t.txt", "src/main.go", "src/parse_test.go", "src/Commit.java", "pkg/unit/a.txt", "pkg/src/b.txt",
	"app/[id]/page.tsx", "my docs/a.md", "a,b.txt", "caf\u00e9/menu", "re\u0301sume\u0301", "lib",
}

// shop also holds the ignored folder build, and lib is a link to pkg.
func shop(typedIn string) Workspace {
	return Workspace{
		Root: "/home/shop", Files: slices.Values(files),
		Holds:   func(path string) bool { return path == "build" },
		Link:    func(path string) string { return map[string]string{"lib": "pkg"}[path] },
		TypedIn: func(string) []string { return []string{typedIn} },
	}
}

func TestANearMissNamesTheFormThatMatches(t *testing.T) {
	for _, c := range []struct{ pattern, typedIn, forms, why string }{
		{"tests,src", "", "tests src", "list"},
		{"tests, Src ,", "", "tests src", "list"},
		{"tests,unborn", "", "tests unborn", "list"},
		{"tests,**/*.{go,rs}", "", "tests **/*.{go,rs}", "list"},
		{`["tests", "src"]`, "", "tests src", "list"},
		{"{Tests,Src}", "", "tests src", "list"},
		{"tests src", "", "tests src", "list"},
		{"tests:src", "", "tests src", "list"},
		{"tests\r\nsrc\r\n", "", "tests src", "list"},
		{"Tests", "", "tests", "case"},
		{"./TESTS/", "", "tests", "case"},
		{"makefile", "", "Makefile", "case"},
		{"Tests/**", "", "tests/**", "case"},
		{"**/*_Test.GO", "", "**/*_test.go", "case"},
		{"Src/*.{go,rs}", "", "src/*.{go,rs}", "case"},
		{"app/[id]/Page.tsx", "", "app/[id]/page.tsx", "case"},
		{"tests ", "", "tests", "white space"},
		{"\ufefftests\r", "", "tests", "white space"},
		{"tests\u00a0/t.txt", "", "tests/t.txt", "white space"},
		{`tests\t.txt`, "", "tests/t.txt", "separated"},
		{`tests\`, "", "tests/", "separated"},
		{`.\Tests\*.txt`, "", "tests/*.txt", "separated"},
		{"'tests'", "", "tests", "quotes"},
		{"“tests”", "", "tests", "quotes"},
		{"./tests/...", "", "./tests", "below"},
		{"cafe\u0301", "", "caf\u00e9", "accents"},
		{"r\u00e9sum\u00e9", "", "re\u0301sume\u0301", "accents"},
		{"unit", "/home/shop/pkg", "pkg/unit", "root"},
		{"./Unit/*.txt", "/home/shop/pkg", "pkg/unit/*.txt", "root"},
		{"../tests", "/home/shop/pkg", "tests", "root"},
		{"shop/tests", "/home", "tests", "root"},
		{"/home/shop/tests", "", "tests", "root"},
		{"/tests", "", "tests", "root"},
		{"lib/unit", "", "pkg/unit", "link"},
	} {
		one := []string{c.pattern}
		for field, g := range map[string]protocol.Grant{"write": {Write: one}, "protect": {Protect: one}, "protect_existing": {ProtectExisting: one}} {
			miss := NearMiss(g, shop(c.typedIn))
			if miss == nil || miss.Entry() != field+"[0]" || strings.Join(miss.Forms, " ") != c.forms || !strings.Contains(miss.Message(), c.why) {
				t.Errorf("%s %q: got %+v, want %q because of %s", field, c.pattern, miss, c.forms, c.why)
			}
		}
	}
}

func TestOtherPatternsAreAllowed(t *testing.T) {
	for _, pattern := range []string{
		".", "**", "tests", "./tests/", "tests/**", "src", "app/[id]", "my docs", "a,b.txt", "{tests,unborn}", "build", "lib",
		"unborn", "tests/new.txt", "**/conftest.py", "new,newer", "tests overview.md", "unit", "**/*IT.java", "[T]ests", `tests\,src`, "./*.go",
	} {
		one := []string{pattern}
		if miss := NearMiss(protocol.Grant{Write: one, Protect: one, ProtectExisting: one}, shop("/home/shop")); miss != nil {
			t.Errorf("%s: %s", miss.Entry(), miss.Message())
		}
	}
}

func TestAStarThatMissesDeeperFilesIsRefusedOnlyWhereItProtects(t *testing.T) {
	one := []string{"*_test.go"}
	miss := NearMiss(protocol.Grant{Write: one, ProtectExisting: one}, shop(""))
	if miss == nil || miss.Field != "protect_existing" || !slices.Equal(miss.Forms, []string{"**/*_test.go"}) {
		t.Errorf("got %+v", miss)
	}
}

func TestAListMayHoldBothForms(t *testing.T) {
	both := []string{"makefile", "Makefile"}
	if miss := NearMiss(protocol.Grant{Write: both, Protect: both, ProtectExisting: both[:1]}, shop("")); miss != nil {
		t.Error(miss.Message())
	}
	if NearMiss(protocol.Grant{Protect: both[:1], ProtectExisting: both[1:]}, shop("")) == nil {
		t.Error("protect_existing stood in for protect, which forbids more")
	}
}

func TestNoPatternThatMatchesIsRefusedAndAdviceHelps(t *testing.T) {
	pieces := []string{"tests", "Src", "src", "pkg", "lib", "t.txt", ".go", "/", "/", `\`, "*", "**", "?", ",", " ", "'", "{", "}", "[", "]", ".", "\xff"}
	matches := func(pattern string) bool {
		return valid(pattern) && slices.ContainsFunc(files, func(file string) bool { return Matches(pattern, file) })
	}
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), "")
		miss := NearMiss(protocol.Grant{Protect: []string{pattern}}, shop("/home/shop/pkg"))
		if miss != nil && (matches(pattern) || !slices.ContainsFunc(miss.Forms, matches)) {
			t.Fatal(miss.Message())
		}
	})
}
