package cases

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestNetIsEnforcedRecordedAndShown(t *testing.T) {
	fetch := harness.Binary(t, "test/e2e/cases/testdata/fetch")
	atEachLevel(t, func(t *testing.T, level harness.Option) {
		server := func(asked *atomic.Int64) string {
			s := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
			t.Cleanup(s.Close)
			return s.Listener.Addr().String()
		}
		var allowed, forbidden atomic.Int64
		agents, checks, other := server(&allowed), server(&allowed), server(&forbidden)
		s := harness.Start(t, level, harness.Env("TOKEN=Hunter-Two"))
		dir := openShop(t, s, nil)
		run := func(exit int, args ...string) protocol.Result {
			t.Helper()
			flags := []string{"run", "--json", "--read", filepath.Dir(fetch), "--net", agents + "," + checks}
			return s.Tenon(dir, append(flags, args...)...).Want(exit).Result()
		}
		const edit = "; echo right > src/tea"

		got := run(3, "--check", fetch+" "+checks, "--", "sh", "-c", fetch+" "+agents+" "+other+edit)
		if !slices.Equal(got.Net.Reached, []string{agents, checks}) || !slices.Equal(got.Net.Refused, []string{other}) {
			t.Errorf("the result has %+v", got.Net)
		}
		for _, command := range []string{"show", "why"} {
			text := strings.Join(strings.Fields(s.Tenon(dir, command, string(got.Task)).Stdout), " ")
			for _, want := range []string{"reached " + agents, "refused " + other, "--net " + other} {
				if !strings.Contains(text, want) {
					t.Errorf("%s lacks %q: %s", command, want, text)
				}
			}
		}
		if got := run(5, "--", "sh", "-c", fetch+" "+other); !strings.Contains(got.Message, "add --net "+other) {
			t.Errorf("the failure says %q", got.Message)
		}

		// A name that is refused is not looked up, so these lead nowhere.
		many := "$TOKEN.invalid"
		for n := range protocol.MaxListedHosts {
			many += fmt.Sprintf(" host%d.invalid", n)
		}
		got = run(3, "--env", "TOKEN", "--", "sh", "-c", fetch+" "+many+edit)
		if n := got.Net; len(n.Refused) != protocol.MaxListedHosts || !n.More || n.Refused[0] != "redacted.invalid:443" {
			t.Errorf("the result has %+v", n)
		}

		got = run(3, "--observe", fetch+" "+checks, "--live", "--", "sh", "-c", fetch+" "+agents+" "+other+edit)
		if !slices.Equal(got.Net.Reached, []string{checks, agents}) || !slices.Equal(got.Net.Refused, []string{other}) || forbidden.Load() != 0 {
			t.Errorf("the live command has %+v, and the other server had %d requests", got.Net, forbidden.Load())
		}

		harness.WriteFiles(t, dir, map[string]string{"tenon.yaml": "net: ['" + other + "']\n"})
		if out := s.Tenon(dir, "run", "--", "true").Want(2); !strings.Contains(out.Stderr, "net: reaches beyond") {
			t.Errorf("a tenon.yaml with net: %s", out.Stderr)
		}
	})
}

// The audit at the end must hold the host against the grant that the agent started with.
func TestARunningAgentKeepsItsNet(t *testing.T) {
	fetch := harness.Binary(t, "test/e2e/cases/testdata/fetch")
	atEachLevel(t, func(t *testing.T, level harness.Option) {
		s := harness.Start(t, level)
		dir, owner := openShop(t, s, nil), s.Client("owner")
		directive := protocol.DirectiveSpec{ID: "night", Grant: protocol.Grant{Read: []string{filepath.Dir(fetch)}}}
		takeAway := protocol.SupersedeRequest{DirectiveSpec: directive, Reason: "no more network"}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := owner.Do(r.Context(), protocol.VerbDirectiveSupersede, takeAway, new(any)); err != nil {
				t.Error(err)
			}
		}))
		defer server.Close()
		directive.Net = []string{server.Listener.Addr().String()}
		harness.Must(t, owner.Do(t.Context(), protocol.VerbDirectiveOpen, directive, new(any)))
		got := s.Tenon(dir, "run", "--json", "--directive", "night", "--check", `test -z "$HTTP_PROXY"`,
			"--", "sh", "-c", fetch+" "+directive.Net[0]+" && echo right > src/tea").Want(3).Result()
		if !slices.Equal(got.Net.Reached, directive.Net) || len(s.Events(got.Task, protocol.KindGrantResolved)) == 0 {
			t.Errorf("the result has %+v", got)
		}
	})
}
