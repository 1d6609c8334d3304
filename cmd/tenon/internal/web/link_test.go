package web

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// standIn is a page that answers every knock alike. It returns what it was sent.
func standIn(t *testing.T, reply answer, confirm func() error) (sent []string, seed string, err error) {
	t.Helper()
	key, err := nkeys.CreateUser()
	if err != nil {
		t.Fatal(err)
	}
	secret, _ := key.Seed()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent = append(sent, string(body))
		_ = json.NewEncoder(w).Encode(reply)
	}))
	_, _, err = Link(t.Context(), LinkRequest{Page: server.URL, Key: key, Confirm: confirm})
	server.Close()
	return sent, string(secret), err
}

func TestLinkSignsOnlyANonceOfAConfirmedPage(t *testing.T) {
	honest := answer{Attempt: "a", Nonce: "Zm9vYmFyYmF6cXV", Token: "ABCDEFGHIJKLMNOP", Actor: "reviewer"}
	sent, seed, err := standIn(t, honest, nil)
	if err != nil || len(sent) != 2 || strings.Contains(strings.Join(sent, ""), seed) {
		t.Errorf("an honest page was sent %q: %v", sent, err)
	}

	approval := honest
	approval.Nonce = string(protocol.ApprovalMessage("t-1", protocol.HashOf(nil)))
	if sent, _, err := standIn(t, approval, nil); err == nil || len(sent) != 1 {
		t.Errorf("a page that asks for a signed approval was sent %q: %v", sent, err)
	}
	gone := errors.New("gone")
	if sent, _, err := standIn(t, honest, func() error { return gone }); !errors.Is(err, gone) || len(sent) != 1 {
		t.Errorf("a page that was not confirmed was sent %q: %v", sent, err)
	}
	steering := honest
	steering.Token = "\x1b]0;title\x07"
	if _, _, err := standIn(t, steering, nil); err == nil {
		t.Error("a token with terminal codes made a link")
	}
}

func TestSignInAddress(t *testing.T) {
	for page, want := range map[string]string{
		"http://127.0.0.1:80/":         "http://127.0.0.1:80/sign-in",
		"http://[::1]:80":              "http://[::1]:80/sign-in",
		"https://review.example.com":   "https://review.example.com/sign-in",
		"http://review.example.com":    "",
		"http://localhost.example.com": "",
		"https://example.com/tenon":    "",
		"127.0.0.1:80":                 "",
	} {
		if got, err := signInAddress(page); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v; want %q", page, got, err, want)
		}
	}
}
