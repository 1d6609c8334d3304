//go:build agentcli && linux

package agents_test

import (
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// With net, an agent has proxy variables. It must still find its gateway, and pass them on to its tools.
func TestCLIWorksWithNet(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("done\n")) }))
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	eachCLI(start(t), quickCLIs, func(w world, dir string, run func(*scripted.Model, ...string) harness.Outcome) {
		model := scripted.New(scripted.Step{Shell: "no_proxy= NO_PROXY= curl -fsS " + server.URL + " -o notes.txt"}, scripted.Step{Text: "Done."})
		result := run(model, "--net", host).Result()
		w.want(result, "")
		w.wantNotes(dir, "done\n")
		if !reflect.DeepEqual(result.Net, protocol.Traffic{Reached: []string{host}}) {
			w.t.Errorf("its traffic is %+v", result.Net)
		}
	})
}
