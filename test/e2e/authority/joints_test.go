package authority_test

import (
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

func TestEveryJointIsEnforced(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	var report struct {
		OK     bool
		Joints []struct{ Joint, Strength string }
	}
	s.Tenon("", "joints", "--json").Want(0).JSON(&report)
	enforced := ""
	for _, j := range report.Joints {
		if j.Strength == "enforced" {
			enforced += j.Joint
		}
	}
	if !report.OK || enforced != "ABCDEFGHIJKLMNOPQRSTUV" {
		t.Errorf("ok is %v, and these are enforced: %s", report.OK, enforced)
	}

	if text := s.Tenon("", "joints", "u").Want(0).Stdout; !strings.Contains(text, "denied (claim_refuted), in event") {
		t.Errorf("one joint is shown without its attempts:\n%s", text)
	}
	s.Tenon("", "joints", "Z").Want(2)
}
