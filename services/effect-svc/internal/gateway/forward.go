package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, api protocol.API) {
	i := slices.IndexFunc(g.config.Endpoints, func(e modelapi.Endpoint) bool { return e.API == api })
	if i < 0 {
		g.turnAway(w, http.StatusBadRequest, modelapi.Missing(api))
		return
	}
	endpoint := g.config.Endpoints[i]
	nextCall := g.arrive()
	select {
	case g.slots <- struct{}{}:
		defer func() { <-g.slots }()
	case <-r.Context().Done():
		return
	case <-g.life.Done():
		refuse(w, http.StatusUnauthorized, "authentication_error", "the run has ended")
		return
	}
	if g.served.Add(1) > maxCalls { // refused calls cost no tokens, but each one is recorded
		g.halt(&modelapi.BudgetError{Message: fmt.Sprintf("the agent made %d model calls, the most for one try; split the task", maxCalls)})
	}
	if err := g.Err(); err != nil {
		refuseHalted(w, err)
		return
	}
	if call, ok := g.readCall(w, r, endpoint); ok {
		ctx, done := g.outlast(r, nextCall)
		defer done()
		g.attempt(ctx, w, endpoint, call)
	}
}

func (g *Gateway) readCall(w http.ResponseWriter, r *http.Request, endpoint modelapi.Endpoint) (modelapi.Call, bool) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(ioTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, modelapi.MaxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		g.turnAway(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("a request is over %d MiB; send less", modelapi.MaxBody>>20))
		return modelapi.Call{}, false
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, "invalid_request_error", "the request broke off")
		return modelapi.Call{}, false
	}
	_ = control.SetReadDeadline(time.Time{})
	var call modelapi.Call
	if route, ok := parseGemini(r.URL.Path); ok {
		call, err = admitGemini(endpoint.Model, route, body, g.config.HostedTools)
	} else {
		call, err = admit(endpoint.Model, body, g.config.HostedTools)
	}
	if err != nil {
		g.turnAway(w, http.StatusBadRequest, err.Error())
		return modelapi.Call{}, false
	}
	call.Header, call.Query = passedOn(r.Header, g.token), url.Values{}
	for name, value := range map[string]string{"beta": "true", "alt": "sse"} {
		if r.URL.Query().Get(name) == value {
			call.Query.Set(name, value)
		}
	}
	return call, true
}

func (g *Gateway) attempt(ctx context.Context, w http.ResponseWriter, endpoint modelapi.Endpoint, call modelapi.Call) {
	out := &relay{w: w}
	result, err := g.client.Do(ctx, endpoint, call, out)
	if err != nil {
		if !out.streaming {
			refuseHalted(w, err)
		}
		if !errors.Is(err, context.Canceled) || ctx.Err() == nil {
			g.halt(err)
		}
		return
	}
	if result.Abandoned {
		return
	}
	failure := result.Explain(endpoint)
	again := g.note(failure) < maxFailures
	if result.Status == 0 || result.Status/100 == 3 || (result.Failure == modelapi.Interrupted && !out.streaming) {
		w.Header().Set("X-Should-Retry", fmt.Sprint(again && result.Failure != modelapi.Rejected))
		answer(w, http.StatusBadGateway, errorBody("api_error", failure))
		return
	}
	if result.Failure == modelapi.Quota || result.Failure == modelapi.BadKey { // the key cannot change during a run
		out.header.Set("X-Should-Retry", "false")
	}
	out.finish()
}

func (g *Gateway) turnAway(w http.ResponseWriter, status int, message string) {
	g.note("the gateway refused a model call: " + message)
	refuse(w, status, "invalid_request_error", message)
}

func refuseHalted(w http.ResponseWriter, err error) {
	if spent, ok := errors.AsType[*modelapi.BudgetError](err); ok {
		refuse(w, http.StatusTooManyRequests, "budget_spent", spent.Error())
		return
	}
	refuse(w, http.StatusServiceUnavailable, "api_error", "the call could not be recorded")
}

func refuse(w http.ResponseWriter, status int, kind, message string) {
	w.Header().Set("X-Should-Retry", "false")
	answer(w, status, errorBody(kind, message))
}

// errorBody has a shape that each vendor's clients read.
func errorBody(kind, message string) any {
	return map[string]any{"type": "error", "error": map[string]string{"type": kind, "code": kind, "message": "tenon: " + message}}
}

func answer(w http.ResponseWriter, status int, body any) {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(ioTimeout))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
	_ = control.Flush()
}

// countTokens answers with an estimate, so that nothing unrecorded reaches the endpoint.
func countTokens(w http.ResponseWriter, r *http.Request, field string) {
	size, _ := io.Copy(io.Discard, io.LimitReader(r.Body, modelapi.MaxBody))
	answer(w, http.StatusOK, map[string]int64{field: modelapi.Tokens(size)})
}

func listModels(w http.ResponseWriter, endpoints []modelapi.Endpoint) {
	data := []map[string]string{}
	for _, e := range endpoints {
		if e.ID != "" {
			data = append(data, map[string]string{"id": e.ID, "object": "model", "type": "model"})
		}
	}
	answer(w, http.StatusOK, map[string]any{"object": "list", "data": data, "has_more": false})
}
