package baseline

import (
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestJudge(t *testing.T) {
	run := func(name string, verdict protocol.Verdict, reason protocol.Reason, failsBefore bool) Run {
		return Run{protocol.CheckResult{Name: name, Verdict: verdict}, reason, failsBefore}
	}
	var (
		pass         = run("pass", protocol.VerdictPass, "", false)
		fail         = run("fail", protocol.VerdictFail, "", false)
		broken       = run("broken", protocol.VerdictError, protocol.ReasonCheckError, false)
		uncontained  = run("uncontained", protocol.VerdictError, protocol.ReasonUncontained, false)
		moved        = run("moved", protocol.VerdictError, protocol.ReasonStateMismatch, false)
		reproduces   = run("reproduces", protocol.VerdictFail, "", true)
		provesLittle = run("proves little", protocol.VerdictInconclusive, "", true)
		unfinished   = run("unfinished", "", "", false)
	)
	for _, c := range []struct {
		runs []Run
		exit int
		says string
	}{
		{[]Run{pass, pass}, 0, "2 checks passed"},
		{[]Run{pass, reproduces}, 0, "1 check passed, and 1 failed"},
		{[]Run{reproduces}, 0, "1 check failed, as"},
		{[]Run{reproduces, broken, fail}, 5, `"fail" failed`},
		{[]Run{provesLittle, broken}, 8, `"broken" gave no verdict`},
		{[]Run{pass, provesLittle}, 8, "is inconclusive"},
		{[]Run{uncontained}, 8, "could not run"},
		{[]Run{pass, moved}, 8, "kept changing"},
		{[]Run{pass, unfinished}, 8, "gave no verdict"},
	} {
		if got := Judge(c.runs); got.Status.ExitCode() != c.exit || !strings.Contains(got.Message, c.says) {
			t.Errorf("%+v gave %+v; want exit %d and %q", c.runs, got, c.exit, c.says)
		}
	}
}
