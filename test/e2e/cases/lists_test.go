package cases

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestAChangeWithMoreNamesThanAnEventHoldsIsRecorded(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := openShop(t, s, nil)
	agent := `i=0; while [ $i -lt 11000 ]; do i=$((i+1)); : > tests/$0$i; done`
	r := s.Tenon(dir, "run", "--json", "--", "sh", "-c", agent, strings.Repeat("n", 200)).Want(3).Result()
	if r.Files != 11000 || len(r.Warnings) != 1 || r.Warnings[0].Files() != 11000 {
		t.Fatalf("%d files, and %d warnings", r.Files, len(r.Warnings))
	}
	shown := s.Tenon(dir, "show", string(r.Task)).Stdout
	if !strings.Contains(shown, "touches 11000 test files") || !strings.Contains(shown, "and 10997 more") {
		t.Errorf("the warning does not count every file:\n%s", shown)
	}
}

// JSON takes six bytes for each byte of these names, and a denial repeats its message and its paths.
func TestADenialOfNamesThatGrowInJSONIsRecorded(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	openShop(t, s, nil)
	deep := strings.Repeat(strings.Repeat("\x01", 250)+"/", 15)
	spec := protocol.TaskSpec{Grant: protocol.Grant{Write: []string{"src"}, Protect: []string{"tests"}}}
	spec.Files = map[string]string{}
	for i := range 40 {
		spec.Files[fmt.Sprintf("tests/.claude/.husky/%s%d.mk", deep, i)] = ""
		spec.Files[fmt.Sprintf("outside/%s%d", deep, i)] = ""
	}
	r, err := s.Client("owner").Run(t.Context(), spec)
	harness.Must(t, err)
	if r.Reason != protocol.ReasonProtected || r.Files != 80 || len(r.Warnings) != 4 {
		t.Errorf("%s with %d files and %d warnings: %.200q", r.Reason, r.Files, len(r.Warnings), r.Message)
	}
}
