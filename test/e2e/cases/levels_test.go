package cases

import (
	"regexp"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// atEachLevel runs test at each level of containment. Where the host lacks one, it checks that Tenon fails closed,
// and then skips or fails.
func atEachLevel(t *testing.T, test func(*testing.T, harness.Option)) {
	t.Helper()
	for _, level := range []protocol.Containment{protocol.ContainmentFull, protocol.ContainmentLandlock} {
		t.Run(string(level), func(t *testing.T) {
			option := harness.Env("TENON_CONTAINMENT=" + string(level))
			s := harness.Start(t, option, harness.Env("TENON_ALLOW_UNCONTAINED="))
			if probeLevel(t, s) != level {
				harness.LacksLevel(t, level, regexp.MustCompile(`.*containment.*`).FindString(s.Tenon("", "doctor").Stdout))
			}
			test(t, option)
		})
	}
}

// probeLevel returns the level that tenon doctor reports. A command must run at that level, or be refused if it is none.
func probeLevel(t *testing.T, s *harness.Stack) protocol.Containment {
	t.Helper()
	var host struct{ Containment protocol.Containment }
	s.Tenon("", "doctor", "--json").JSON(&host)
	dir := s.Workspace("probe", nil)
	out := s.Tenon(dir, "run", "--json", "--", "touch", "a")
	if host.Containment == protocol.ContainmentNone {
		if got := out.Result(); got.Reason != protocol.ReasonUncontained || len(got.Changed)+len(harness.ReadFiles(t, dir)) > 0 {
			t.Fatalf("this host has no containment, and the command was not refused:\n%s", out.Stdout)
		}
	} else if got := out.Want(3).Result().Call.Containment; got != host.Containment {
		t.Fatalf("this host has the level %s, and the command ran at %s", host.Containment, got)
	}
	return host.Containment
}
