package cases

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestConnectsToAServerOnTheHost(t *testing.T) {
	dial := harness.Binary(t, "test/e2e/cases/testdata/dial")
	atEachLevel(t, func(t *testing.T, level harness.Option) {
		server, err := net.Listen("tcp", "127.0.0.1:0")
		harness.Must(t, err)
		t.Cleanup(func() { _ = server.Close() })
		s := harness.Start(t, level)
		dir := openShop(t, s, nil)
		run := func(exit int, args ...string) protocol.Result {
			t.Helper()
			return s.Tenon(dir, append([]string{"run", "--json", "--read", filepath.Dir(dial)}, args...)...).Want(exit).Result()
		}
		const edit = " && echo right > src/tea"
		host := dial + " " + server.Addr().String()

		if got := run(5, "--", "sh", "-c", host+edit); got.Reason != protocol.ReasonAgentFailed || !strings.Contains(got.Message, "--allow remote") {
			t.Errorf("the agent: %s: %s", got.Reason, got.Message)
		}
		if got := run(5, "--check", host, "--", "sh", "-c", dial+edit); got.Reason != protocol.ReasonCheckFailed {
			t.Errorf("the check: %s: %s", got.Reason, got.Message)
		}
		run(3, "--check", dial, "--", "sh", "-c", dial+edit)
		run(3, "--allow", "remote", "--check", host, "--", "sh", "-c", host+edit)
	})
}
