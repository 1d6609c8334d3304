//go:build crashpoints

package crash

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// hits counts per process, because a process is what crashes.
var hits sync.Map

// At kills the process, with no clean-up, if TENON_CRASH_AT names this point.
func At(name string) {
	if due("TENON_CRASH_AT", name) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {} // The next step must not start while the signal is on its way.
	}
}

// Fails reports whether TENON_FAIL_AT names this point. It says so on stderr, so that a test can tell it was reached.
func Fails(name string) bool {
	if !due("TENON_FAIL_AT", name) {
		return false
	}
	_, _ = os.Stderr.WriteString("made to fail: " + name + "\n")
	return true
}

func due(variable, name string) bool {
	counter, _ := hits.LoadOrStore(variable+" "+name, new(atomic.Int64))
	nth := name + ":" + strconv.FormatInt(counter.(*atomic.Int64).Add(1), 10)
	for point := range strings.SplitSeq(os.Getenv(variable), ",") {
		if point == name || point == nth {
			return true
		}
	}
	return false
}

// Armed reports whether TENON_CRASH_AT may kill the process at this point, now or at a later hit.
func Armed(name string) bool { return strings.Contains(os.Getenv("TENON_CRASH_AT"), name) }
