package effect

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/prompt"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

const (
	succeeded   = protocol.ReportSucceeded
	failed      = protocol.ReportFailed
	changed     = protocol.ObservationChanged
	unchanged   = protocol.ObservationUnchanged
	unavailable = protocol.ObservationUnavailable
)

func TestReadings(t *testing.T) {
	same, other, lost := readings{"a", "a"}, readings{"a", "b"}, readings{"a", ""}
	for want, cases := range map[protocol.Observation][][]readings{
		unchanged:   {{same}, {same, same}},
		changed:     {{other}, {same, other}, {other, same}},
		unavailable: {{lost}, {other, lost}, {same, {"", "b"}}},
	} {
		for _, c := range cases {
			if got := observe(c...); got != want {
				t.Errorf("%v: got %s, want %s", c, got, want)
			}
		}
	}
}

func TestAStepIsJudgedByItsOwnFiles(t *testing.T) {
	entry := func(text string) *change.Entry { return change.FileEntry([]byte(text), 0o644) }
	c := change.Change{{Path: "a", Before: entry("old"), After: entry("new")}, {Path: "b", Before: entry("old"), After: entry("new")}}
	for _, row := range []struct {
		report  protocol.Report
		a, b    string
		want    protocol.Effect
		against []string
	}{
		{succeeded, "new", "new", protocol.EffectObserved, nil},
		{succeeded, "old", "old", protocol.EffectUnknown, []string{"a", "b"}},
		{succeeded, "new", "the user's", protocol.EffectReported, []string{"b"}},
		{failed, "old", "old", protocol.EffectNone, nil},
		{failed, "old", "the user's", protocol.EffectNone, nil},
		{failed, "new", "old", protocol.EffectUnknown, []string{"a"}},
	} {
		seen, against := observeStep(row.report, c, func(path string) *change.Entry { return entry(map[string]string{"a": row.a, "b": row.b}[path]) })
		if effect, _ := conclude(protocol.ActionApply, row.report, seen, nil); effect != row.want || !slices.Equal(against, row.against) {
			t.Errorf("%+v: got %s, %s, %v", row, seen, effect, against)
		}
	}
}

func TestAnEffectThatIsNotObservedHasAProblem(t *testing.T) {
	cause := protocol.Problemf(protocol.ReasonAgentFailed, "it exited 1")
	for _, row := range []struct {
		report protocol.Report
		seen   protocol.Observation
		cause  *protocol.Problem
		want   protocol.Reason
	}{
		{succeeded, changed, nil, ""},
		{succeeded, unchanged, nil, protocol.ReasonEffectUnknown},
		{succeeded, unavailable, nil, protocol.ReasonEffectUnknown},
		{failed, unchanged, cause, protocol.ReasonEffectUnknown},
		{protocol.ReportNone, changed, cause, protocol.ReasonEffectUnknown},
		{protocol.ReportNotStarted, unchanged, cause, protocol.ReasonAgentFailed},
	} {
		_, p := conclude(protocol.ActionLive, row.report, row.seen, row.cause)
		if (p == nil) != (row.want == "") || p != nil && p.Reason != row.want {
			t.Errorf("%+v: got %+v", row, p)
		}
	}
}

func TestOverlappingFoldersTakeTurns(t *testing.T) {
	f := newFolders()
	release, _ := f.claim(t.Context(), "/w/a")
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	for folder, waits := range map[string]bool{"/w/a": true, "/w/a/b": true, "/w": true, "/w/ab": false} {
		if _, err := f.claim(impatient, folder); errors.Is(err, context.Canceled) != waits {
			t.Errorf("%s: %v", folder, err)
		}
	}
	go release()
	if _, err := f.claim(t.Context(), "/w/a/b"); err != nil {
		t.Error(err)
	}
}

func TestFeedbackIsBoundedAndSaysWhatItLeftOut(t *testing.T) {
	long := prompt.Failure{Name: "test", Output: "first\n" + strings.Repeat("é", maxFailureBytes) + "\nlast"}
	feedback, shown := feedbackFor("fix it", slices.Repeat([]prompt.Failure{long}, 10))
	if len(feedback) > maxFeedbackBytes || !strings.Contains(feedback, "first") || !strings.Contains(feedback, "last") {
		t.Errorf("%d bytes of feedback", len(feedback))
	}
	if cut, dropped := shown.Items[1], shown.Items[10]; !cut.Included || cut.Why == "" || dropped.Included || dropped.Why == "" {
		t.Errorf("the trace has %+v and %+v", cut, dropped)
	}
}
