package web

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// A visitor speaks plain HTTP to the page, with what a sign-in gave it.
type visitor struct {
	t             *testing.T
	transport     http.RoundTripper
	cookie, proof string
}

type reply struct {
	t      *testing.T
	what   string
	code   int
	header http.Header
	body   string
}

func stranger(t *testing.T) visitor { return visitor{t: t, transport: http.DefaultTransport} }

func (v visitor) signIn(link string) visitor {
	v.t.Helper()
	r := v.get(link).want(http.StatusSeeOther)
	v.cookie, _, _ = strings.Cut(r.header.Get("Set-Cookie"), ";")
	v.proof = strings.TrimPrefix(r.header.Get("Location"), "/#proof=")
	return v
}

func (v visitor) get(address string, headers ...string) reply {
	v.t.Helper()
	return v.send(http.MethodGet, address, "", headers...)
}

func (v visitor) post(address string, form url.Values, headers ...string) reply {
	v.t.Helper()
	headers = append([]string{"Content-Type", "application/x-www-form-urlencoded", "Tenon-Proof", v.proof}, headers...)
	return v.send(http.MethodPost, address, form.Encode(), headers...)
}

// send takes headers as names and values in turn.
func (v visitor) send(method, address, body string, headers ...string) reply {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(body))
	harness.Must(v.t, err)
	request.Header.Set("Cookie", v.cookie)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := v.transport.RoundTrip(request)
	harness.Must(v.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Must(v.t, err)
	return reply{v.t, method + " " + address + " " + strings.Join(headers, " "), response.StatusCode, response.Header, string(text)}
}

func (r reply) want(code int, parts ...string) reply {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("%s: status %d, want %d:\n%.3000s", r.what, r.code, code, r.body)
	}
	contains(r.t, r.body, parts...)
	return r
}

func (r reply) lacks(parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.body, part) {
			r.t.Errorf("%s shows %q", r.what, part)
		}
	}
}
