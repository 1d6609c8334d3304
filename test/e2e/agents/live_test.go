package agents_test

import (
	"path/filepath"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func (w world) liveTask(script, observe string) protocol.TaskSpec {
	spec := w.task()
	spec.Command, spec.Observe, spec.Checks = []string{"sh", "-c", script}, observe, []protocol.Check{{File: "notes.txt"}}
	return spec
}

func TestLiveCommands(t *testing.T) {
	w := start(t)
	for name, c := range map[string]struct {
		script, observe string
		reason          protocol.Reason
		effect          protocol.Effect
	}{
		"a change":            {"echo done >>notes.txt", "", "", protocol.EffectObserved},
		"no change":           {"true", "", protocol.ReasonEffectUnknown, protocol.EffectUnknown},
		"a change, then fail": {"echo done >>notes.txt; exit 1", "", protocol.ReasonEffectUnknown, protocol.EffectUnknown},
		"observe sees none":   {"true", "echo same; touch side-effect", protocol.ReasonEffectUnknown, protocol.EffectUnknown},
		"observe fails":       {"echo done >>notes.txt", "exit 1", protocol.ReasonEffectUnknown, protocol.EffectReported},
		"observe says much":   {"true", "seq 100000", protocol.ReasonEffectUnknown, protocol.EffectReported},
	} {
		w.each(name, func(w world) {
			dir := w.workspace()
			if result := w.run(w.liveTask(c.script, c.observe), c.reason); result.Effect != c.effect || len(harness.ReadFiles(w.t, dir)) != 1 {
				w.t.Errorf("the effect is %s, and the workspace holds %q", result.Effect, harness.ReadFiles(w.t, dir))
			}
		})
	}
	w.each("an effect elsewhere", func(w world) {
		w.workspace()
		elsewhere := harness.TempDir(w.t)
		flag := filepath.Join(elsewhere, "flag")
		spec := w.liveTask("echo asked; until [ -e "+flag+" ]; do sleep 0.05; done", "ls "+elsewhere)
		spec.Read = []string{elsewhere}
		task, _ := w.watch(spec, "asked")
		harness.WriteFiles(w.t, elsewhere, map[string]string{"flag": ""})
		result, err := w.Client("owner").Wait(w.t.Context(), task)
		harness.Must(w.t, err)
		if w.want(result, ""); result.Effect != protocol.EffectObserved || result.Files != 0 {
			w.t.Errorf("the effect is %s, on %d files", result.Effect, result.Files)
		}
	})
	w.each("no such program", func(w world) {
		w.workspace()
		spec := w.task()
		spec.Command = []string{"no-such-command"}
		if result := w.run(spec, protocol.ReasonAgentFailed, "no-such-command"); result.Effect != protocol.EffectNone {
			w.t.Errorf("the effect is %s", result.Effect)
		}
	})
	w.each("cancelled", func(w world) {
		dir := w.workspace()
		task, _ := w.watch(w.liveTask("echo done >notes.txt; echo working; sleep 600", ""), "working")
		w.want(w.cancel(task), protocol.ReasonEffectUnknown, "cancelled")
		w.wantNotes(dir, "done\n")
	})
}

func TestAShutdownReportsALiveCommand(t *testing.T) {
	w := start(t)
	dir := w.workspace()
	task, _ := w.watch(w.liveTask("echo done >>notes.txt; echo working; sleep 600", ""), "working")
	w.Down()
	w.Up()
	result, err := w.Client("owner").Wait(t.Context(), task)
	harness.Must(t, err)
	w.want(result, protocol.ReasonEffectUnknown, "the worker stopped")
	w.wantNotes(dir, "draft\ndone\n")
}
