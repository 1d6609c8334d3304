package propose_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/prompt"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/propose"
	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const key = "made-up-upstream-key"

// meter allows a number of attempts.
type meter struct{ allowed, ended int }

func (m *meter) Begin(context.Context, modelapi.Request) (modelapi.Attempt, error) {
	if m.ended == m.allowed {
		return 0, &modelapi.BudgetError{}
	}
	return 0, nil
}

func (m *meter) End(context.Context, modelapi.Attempt, modelapi.Result) error {
	m.ended++
	return nil
}

func file(path, text string) string { return "FILE: " + path + "\n```\n" + text + "\n```\nDone." }

func outcome(p propose.Proposal, err error) string {
	if e, ok := errors.AsType[*propose.EndpointError](err); ok && p.Files == nil {
		return string(e.Failure)
	}
	if _, ok := errors.AsType[*modelapi.BudgetError](err); ok {
		return "budget"
	}
	if e, ok := errors.AsType[*propose.NoProposalError](err); ok {
		return e.Why
	}
	return string(p.Files["a"]) + string(p.Files["dos"]) + p.Words
}

func TestPropose(t *testing.T) {
	type steps = []scripted.Step
	atOnce := http.Header{"Retry-After": {"0"}}
	busy, good := scripted.Step{Status: 529, Header: atOnce}, scripted.Step{Text: file("a", "final")}
	workspace := prompt.Compiled{Text: "task", Files: map[string][]byte{"dos": []byte("\ufeffa\r\nb"), "unseen": nil}}
	for _, c := range []struct {
		steps             steps
		allowed, attempts int
		want              string
	}{
		{steps{busy, {Text: file("a", "early"), StreamError: true, Header: atOnce}, good}, 9, 3, "final\nDone."},
		{steps{{Text: file("a", "early"), Drop: true, Header: atOnce}}, 9, 4, "interrupted"},
		{steps{busy}, 9, 4, "unavailable"},
		{steps{busy}, 2, 2, "budget"},
		{steps{{Status: 401}, good}, 9, 1, "bad_key"},
		{steps{{Status: 429, Code: "insufficient_quota"}, good}, 9, 1, "quota"},
		{steps{{Text: good.Text, Cut: true}, good}, 9, 1, "incomplete"},
		{steps{{Text: good.Text, Output: propose.DefaultMaxOutput}}, 9, 1, "incomplete"},
		{steps{{Text: file("dos", "c\nd")}}, 9, 1, "\ufeffc\r\ndDone."},
		{steps{{Text: file("unseen", "x")}}, 9, 1, "was not shown"},
		{steps{{Text: file("a", key)}}, 9, 1, "repeats the endpoint's key"},
	} {
		for _, api := range []protocol.API{protocol.APIOpenAI, protocol.APIResponses, protocol.APIAnthropic} {
			model, m := scripted.New(c.steps[0], c.steps[1:]...), &meter{allowed: c.allowed}
			server := httptest.NewServer(model)
			endpoint, err := modelapi.Resolve(protocol.Model{API: api, URL: server.URL, KeyEnv: "KEY"}, func(string) string { return key })
			if err != nil {
				t.Fatal(err)
			}
			got := outcome(propose.Propose(t.Context(), propose.Request{Endpoint: endpoint, Context: workspace, Meter: m}))
			server.Close()
			if !strings.HasSuffix(got, c.want) || m.ended != c.attempts || len(model.Calls()) != c.attempts {
				t.Errorf("%s: got %q after %d attempts, want %q after %d", api, got, m.ended, c.want, c.attempts)
			}
		}
	}
}
