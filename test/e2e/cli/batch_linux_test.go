package cli_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestABatchOnATerminalFitsTheScreenAndOutlastsCtrlC(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	file := "id: night\njobs: 1\nagent: [sleep, '300']\ntasks:\n" +
		`  - key: "\e]0;title\a\u202e` + strings.Repeat("long", 40) + "\"\n" + strings.Repeat("  - {}\n", 59)
	dir := s.Workspace("shop", map[string]string{"night.yaml": file})
	screen := onTerminal(t, s.Command(dir, "tenon", "batch", "night.yaml")).
		after("night: 59 queued, 1 running", ctrlC).ends(130, "and 41 more", "tenon directive revoke night")

	if strings.ContainsAny(screen, "\a\u202e") {
		t.Error("a key's control characters reached the terminal")
	}
	plain := regexp.MustCompile(`\x1b\[[0-9]*[mAJ]|\r`).ReplaceAllString(screen, "")
	for line := range strings.SplitSeq(plain, "\n") {
		if strings.Contains(line, " t-") && utf8.RuneCountInString(line) >= 100 {
			t.Errorf("this row would wrap: %s", line)
		}
	}
	running := func() int {
		list, err := s.Client("owner").List(t.Context(), protocol.TaskListRequest{Status: []protocol.Status{protocol.StatusRunning}})
		harness.Must(t, err)
		return len(list.Tasks)
	}
	if n := running(); n != 60 {
		t.Errorf("after Ctrl-C, %d of 60 tasks go on", n)
	}
	s.Tenon(dir, "directive", "revoke", "night", "--reason", "enough").Want(0)
	harness.Eventually(t, "the revocation stops every task", func() bool { return running() == 0 })
}
