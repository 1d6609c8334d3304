package web

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestThePageKeepsAnAgentsStepsApartFromWhatWasObserved(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{"menu": "tea\n"})
	agent := filepath.Join(s.dir, "gemini")
	harness.Must(t, os.WriteFile(agent, []byte(`#!/bin/sh
echo '{"type":"tool_use","tool_name":"write_file","parameters":{"file_path":"<b>unwritten"}}'
echo chai >menu`), 0o755))
	task := s.run(protocol.StatusWaiting, protocol.TaskSpec{
		Grant:    protocol.Grant{Accept: []string{"reviewer"}},
		Proposer: protocol.Proposer{Agent: []string{"./gemini"}},
	})
	page := stranger(t).signIn(s.link("reviewer")).get(s.page(task.Task)).want(http.StatusOK).body
	said, observed, _ := strings.Cut(page, `id="observed"`)
	contains(t, said, "own account", "write_file  &lt;b&gt;unwritten")
	if observed == "" || strings.Contains(observed, "unwritten") {
		t.Errorf("under what was observed: %s", observed)
	}
}
