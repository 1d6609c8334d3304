package run_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

func get(t *testing.T, url string) string {
	t.Helper()
	reply, err := http.Get(url)
	harness.Must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", url, reply.Status, err)
	}
	return string(body)
}

// publish sends a request without waiting for Tenon, and returns once the intake has stored it.
func publish(t *testing.T, s *harness.Stack, body string) {
	t.Helper()
	ack, err := s.Conn(protocol.Operator).Request(protocol.PublishPrefix+string(protocol.VerbTaskSubmit), []byte(body), harness.Patience)
	if err != nil || strings.Contains(string(ack.Data), `"error"`) {
		t.Fatalf("publishing: %v, %v", err, ack)
	}
}

// awaitKey waits until a published task exists and has settled.
func awaitKey(t *testing.T, s *harness.Stack, key string) (result protocol.Result) {
	t.Helper()
	owner := s.Client(protocol.Operator)
	harness.Eventually(t, "the task "+key+" settles", func() bool {
		return owner.Do(t.Context(), protocol.VerbTaskWait, protocol.TaskRef{Key: key}, &result) == nil && result.Status != protocol.StatusRunning
	})
	return result
}

func TestSixBinaries(t *testing.T) {
	t.Parallel()
	s := harness.Split(t)
	dir := s.Workspace("notes", nil)
	s.Tenon(dir, "run", "--check", "test -s all", "--accept", "auto", "--", "sh", "-c", "echo ran >> all").Want(0)

	for _, name := range work.Services() {
		get(t, s.ServiceHTTP(name)+"/healthz")
		if metrics := get(t, s.ServiceHTTP(name)+"/metrics"); !strings.Contains(metrics, "tenon_") {
			t.Errorf("%s has no metrics of its own", name)
		}
		s.Stop(name)
		publish(t, s, fmt.Sprintf(`{"key": %q, "agent": ["sh", "-c", "echo ran >> %[1]s"], "checks": [{"run": "test -s %[1]s"}], "accept": "auto"}`, name))
		if owed := regexp.MustCompile(`tenon_work_pending{.*"` + string(name) + `".*} [1-9]`); name != work.Ledger {
			harness.Eventually(t, "work waits for "+string(name), func() bool { return owed.MatchString(get(t, s.HTTP+"/metrics")) })
		}
		if _, landed := harness.ReadFiles(t, dir)[string(name)]; landed {
			t.Errorf("the change landed without %s", name)
		}

		s.Start(name)
		result := awaitKey(t, s, string(name))
		if text := harness.ReadFiles(t, dir)[string(name)]; result.Status != protocol.StatusCompleted || text != "ran\n" {
			t.Errorf("after %s came back, the task is %s (%s) and the file holds %q", name, result.Status, result.Message, text)
		}
	}
}
