package stack

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/platform/home"
)

// maxLog is the size at which a background stack's log replaces stack.log.1 and starts again.
const maxLog = 8 << 20

func logPath(h *home.Home) string { return filepath.Join(h.RunDir(), "stack.log") }

func openLog(h *home.Home) (*os.File, error) {
	return os.OpenFile(logPath(h), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// boundedLog writes to standard error, which in a background stack is the log file, so that a panic lands there too.
type boundedLog struct{ home *home.Home }

func (l boundedLog) Write(line []byte) (int, error) {
	if info, err := os.Stderr.Stat(); err == nil && info.Size() > maxLog && os.Rename(logPath(l.home), logPath(l.home)+".1") == nil {
		if fresh, err := openLog(l.home); err == nil {
			_ = unix.Dup2(int(fresh.Fd()), unix.Stderr)
			_ = fresh.Close()
		}
	}
	return os.Stderr.Write(line)
}
