package harness

import (
	"os"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Slow skips the test under -short, unless it is a smoke test.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() && !strings.HasPrefix(t.Name(), "TestSmoke") {
		t.Skip("-short leaves out the slow tests")
	}
}

// RequireBothLevels names the variable that makes a missing level of containment a failure.
const RequireBothLevels = "TENON_TEST_BOTH_LEVELS"

// LacksLevel ends a test that this host cannot run at level: with a skip, or a failure where both levels are required.
func LacksLevel(t testing.TB, level protocol.Containment, reason string) {
	t.Helper()
	if os.Getenv(RequireBothLevels) != "" {
		t.Fatalf("this host lacks the level %s, and %s requires it: %s", level, RequireBothLevels, reason)
	}
	t.Skipf("this host lacks the level %s: %s", level, reason)
}
