package cli_test

import (
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestProtectExistingThroughMCPAndNATS(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := s.Workspace("shop", map[string]string{"src/a.txt": "draft\n", "tests/a.txt": "draft\n", "tenon.yaml": "protect_existing: [tests]\n"})
	_, call := connectMCP(t, s, dir)
	call("delegate", arguments{"objective": "Only add", "id": "adds", "protect_existing": []string{"src"}})
	call("delegate", arguments{"objective": "A slip", "id": "slip", "protect_existing": []string{"Src"}})
	for _, c := range []struct{ directive, path, reason string }{
		{"mcp-shop", "tests/a.txt", "protected"}, {"mcp-shop", "tests/b.txt", "approval_needed"},
		{"adds", "tests/a.txt", "protected"}, {"adds", "src/a.txt", "protected"}, {"slip", "src/a.txt", "bad_request"},
	} {
		proposal := files(c.path, "done\n")
		proposal["directive"] = c.directive
		if a := call("propose", proposal); a.Reason != c.reason {
			t.Errorf("%s under %s: got %+v, want %s", c.path, c.directive, a, c.reason)
		}
	}

	var r protocol.Resolution
	asked := protocol.ResolveRequest{Directive: "adds", Paths: []string{"./src/a.txt", "other"}, Added: []string{"tests/z", "./src/b.txt", "src/a.txt"}}
	harness.Must(t, s.Client("owner").Do(t.Context(), protocol.VerbGrantResolve, asked, &r))
	if r.Allowed || strings.Join(r.Paths, " ") != "src/a.txt" {
		t.Errorf("grant.resolve gave %+v", r)
	}
}
