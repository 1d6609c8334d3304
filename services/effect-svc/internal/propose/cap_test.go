package propose_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/propose"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestAServerThatRefusesTheNewCapGetsTheOld(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"max_tokens":8192`) {
			http.Error(w, `{"message":"extra_forbidden: max_completion_tokens"}`, http.StatusUnprocessableEntity)
			return
		}
		_, _ = io.WriteString(w, `{"choices":[{"message":{"content":`+strconv.Quote(file("new", "x"))+`},"finish_reason":"stop"}]}`)
	}))
	defer server.Close()
	endpoint, m := modelapi.Endpoint{Model: protocol.Model{API: protocol.APIOpenAI, URL: server.URL}}, &meter{allowed: 9}
	got, err := propose.Propose(t.Context(), propose.Request{Endpoint: endpoint, Meter: m})
	if err != nil || len(got.Files) != 1 || m.ended != 2 {
		t.Errorf("%+v, %v, after %d attempts", got, err, m.ended)
	}
}
