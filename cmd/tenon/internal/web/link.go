package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/platform/visible"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// word is the shape of a NATS nonce and of a token. Nothing else that an actor's key signs, such as an approval, has it.
var word = lazy.Regexp(`^[A-Za-z0-9_-]{8,64}$`)

// A LinkRequest asks a page for a sign-in link.
type LinkRequest struct {
	// Page is an https URL, or an http one on loopback.
	Page string
	// Key signs one nonce. It is never sent.
	Key       nkeys.KeyPair
	Transport http.RoundTripper
	// Confirm, if set, is asked whether the page that sent the nonce is still the one meant, before it is signed.
	Confirm func() error
}

// Link has the page open a NATS connection as the key's actor, signs that connection's nonce, and returns the
// one-time link to the session, with the actor's name.
func Link(ctx context.Context, request LinkRequest) (link, actor string, err error) {
	address, err := signInAddress(request.Page)
	if err != nil {
		return "", "", err
	}
	public, err := request.Key.PublicKey()
	if err != nil {
		return "", "", client.ErrBadKey
	}
	ctx, cancel := context.WithTimeout(ctx, 2*attemptLife)
	defer cancel()
	challenge, err := request.post(ctx, address, knock{Key: public})
	if err != nil {
		return "", "", err
	}
	signature, err := request.sign(challenge.Nonce)
	if err != nil {
		return "", "", err
	}
	granted, err := request.post(ctx, address, knock{Attempt: challenge.Attempt, Signature: signature})
	if err != nil {
		return "", "", err
	}
	if !word().MatchString(granted.Token) || !protocol.ValidName(granted.Actor) {
		return "", "", request.foreign()
	}
	return address + "?token=" + granted.Token, granted.Actor, nil
}

func signInAddress(page string) (string, error) {
	u, err := url.Parse(page)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Trim(u.Path, "/") != "":
		return "", &protocol.Invalid{Field: "page", Message: "want the page's address with no path, such as https://review.example.com"}
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		return "", &protocol.Invalid{Field: "page", Message: "a page beyond loopback must use https; or reach it through an SSH tunnel"}
	}
	return u.Scheme + "://" + u.Host + signInPath, nil
}

func (r LinkRequest) sign(nonce string) ([]byte, error) {
	if !word().MatchString(nonce) {
		return nil, r.foreign()
	}
	if r.Confirm != nil {
		if err := r.Confirm(); err != nil {
			return nil, err
		}
	}
	return r.Key.Sign([]byte(nonce))
}

func (r LinkRequest) foreign() error {
	return fmt.Errorf("%s did not answer as Tenon's review page does; check the address", r.Page)
}

// post follows no redirect: a signature goes to the address that was named, and to no other.
func (r LinkRequest) post(ctx context.Context, address string, k knock) (answer, error) {
	body, err := json.Marshal(k)
	if err != nil {
		return answer{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := cmp.Or(r.Transport, http.DefaultTransport).RoundTrip(request)
	if err != nil {
		return answer{}, fmt.Errorf("reaching the review page at %s: %w; check the address, and that the page is served", r.Page, err)
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, 1<<10))
	var a answer
	switch code := response.StatusCode; {
	case err != nil:
		return a, fmt.Errorf("reading the review page's answer: %w", err)
	case code == http.StatusUnauthorized:
		return a, client.ErrNotAdmitted
	case code == http.StatusForbidden || code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable:
		return a, errors.New("the review page says: " + visible.Line(strings.TrimSpace(string(body))))
	case code != http.StatusOK || json.Unmarshal(body, &a) != nil:
		return a, r.foreign()
	}
	return a, nil
}
