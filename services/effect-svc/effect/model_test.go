package effect

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/prompt"
	"github.com/tenon-runtime/tenon/shared/command/worker"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

func TestAModelIsToldWhereItMayOnlyAdd(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a_test.go"), []byte("package a\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	base, err := tree.NewScanner(dir, "").Scan(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	facts := &work.WorkerFacts{Grant: protocol.Effective{ProtectExisting: []string{"**/*_test.go"}}}
	c := &call{job: job{Job: &worker.Job{WorkerFacts: facts}, EffectFacts: &work.EffectFacts{Spec: record.Spec{Objective: "Add a test"}}}, asked: &work.CallFacts{}}
	compiled, err := prompt.Compile(c.contextInput(startOf(base), protocol.ContextSpec{}))
	for _, want := range []string{"a_test.go (read-only)", `["**/*_test.go"] is changed or removed; new files may be added`} {
		if !strings.Contains(compiled.Text, want) {
			t.Errorf("the context lacks %q (%v):\n%s", want, err, compiled.Text)
		}
	}
}

func TestALongTraceFitsAnEventAndKeepsItsTotal(t *testing.T) {
	item := protocol.ContextItem{Kind: "file", Name: strings.Repeat("\x01", 400), Tokens: 1, Included: true}
	listed, tokens := listedTrace(slices.Repeat([]protocol.ContextItem{item}, 2000)), 0
	for _, item := range listed {
		tokens += item.Tokens
	}
	if encoded, _ := json.Marshal(listed); len(encoded) > protocol.MaxEventBytes*3/5 || tokens != 2000 {
		t.Errorf("the trace has %d bytes and %d tokens", len(encoded), tokens)
	}
}
