package modelapi

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	// MaxBody bounds a request and a reply. It is the largest request that Anthropic takes.
	MaxBody     = 32 << 20
	dialTimeout = 30 * time.Second
	maxSilence  = 10 * time.Minute
	endTimeout  = time.Minute
)

// Result is how one attempt ended. Nothing in it holds the key.
type Result struct {
	Reply
	Status   int // 0 when no reply came
	Header   http.Header
	Raw      []byte
	Estimate protocol.Usage // as given to Begin
}

// Explain words a failed attempt at e, with what to do next.
func (r Result) Explain(e Endpoint) string {
	next := "try again later"
	switch r.Failure {
	case "":
		return ""
	case Unreachable:
		next = "check its URL, and that the server is running"
	case BadKey:
		next = "check the key in " + e.KeyEnv
		if e.KeyEnv == "" {
			next = "it wants a key: export the vendor's key variable, or register the model with --key-env"
		}
	case Quota:
		next = "add credit or raise the limit with the vendor"
	case Rejected:
		next = "check its URL, API and model id with `tenon model list`"
	case Incomplete:
		next = "ask for a smaller change"
	case Unavailable, Interrupted:
	}
	return fmt.Sprintf("%s: %s; %s", e, r.Why, next)
}

// Relay sees a reply as it arrives, without the key: the head first, then each line with its ending.
type Relay interface {
	Head(status int, header http.Header)
	Line(line []byte)
}

// Client makes metered attempts. It follows no redirect and retries nothing by itself.
type Client struct {
	meter     Meter
	transport *http.Transport
}

// NewClient returns a Client whose every attempt goes through meter.
func NewClient(meter Meter) *Client {
	return &Client{meter, &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout:     dialTimeout,
		ForceAttemptHTTP2:   true,
	}}
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Do makes one attempt. What the endpoint did, however bad, is in the Result. An error means that the attempt was not
// allowed or not recorded, and must not be acted on. relay may be nil.
func (c *Client) Do(ctx context.Context, e Endpoint, call Call, relay Relay) (Result, error) {
	req, err := e.request(ctx, call)
	if err != nil {
		return Result{}, err
	}
	guess := estimate(call.Body, call.MaxOutput)
	attempt, err := c.meter.Begin(ctx, Request{
		Model: e.Model, ModelID: words(e.scrub(call.ModelID)), Body: []byte(e.scrub(string(call.Body))), Estimate: guess,
	})
	if err != nil {
		return Result{}, err
	}
	result := c.exchange(req, e, call.MaxOutput, relay)
	// Joining a stream's pieces, or undoing JSON escapes, can bring the key back.
	result.Text, result.Why, result.Estimate = e.scrub(result.Text), e.scrub(result.Why), guess

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	if err := c.meter.End(ctx, attempt, result); err != nil {
		return Result{}, fmt.Errorf("record the model's reply: %w", err)
	}
	return result, nil
}

func (e Endpoint) request(ctx context.Context, call Call) (*http.Request, error) {
	u, err := CallURL(e.API, e.URL)
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	maps.Copy(query, call.Query)
	maps.Copy(query, u.Query())
	u.RawQuery = query.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, u.String(), bytes.NewReader(call.Body))
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, call.Header)
	req.Header.Set("Content-Type", "application/json")
	e.authorize(req.Header)
	return req, nil
}

func (c *Client) exchange(req *http.Request, e Endpoint, maxOutput int64, relay Relay) Result {
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(fmt.Errorf("it was silent for %s", maxSilence)) })
	defer silence.Stop()
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}

	resp, err := c.transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil {
		reply := Reply{Failure: Unreachable, Why: "no reply: " + words(e.scrub(cmp.Or(context.Cause(ctx), err).Error()))}
		if !connected.Load() {
			reply.Usage = &protocol.Usage{}
		}
		return Result{Reply: reply}
	}
	defer func() { _ = resp.Body.Close() }()
	for _, values := range resp.Header {
		for i := range values {
			values[i] = e.scrub(values[i])
		}
	}
	if relay != nil {
		relay.Head(resp.StatusCode, resp.Header)
	}
	var raw []byte
	err = eachLine(resp.Body, func(line string) {
		silence.Reset(maxSilence)
		start := len(raw)
		raw = append(raw, e.scrub(line)...) // a key holds no line break, so no read can split it
		if relay != nil {
			relay.Line(raw[start:])
		}
	})
	reply := Interpret(e.API, resp.StatusCode, raw, maxOutput)
	if err != nil && reply.Failure == Interrupted {
		reply.Why = "the reply broke off: " + words(e.scrub(cmp.Or(context.Cause(ctx), err).Error()))
	}
	return Result{Reply: reply, Status: resp.StatusCode, Header: resp.Header, Raw: raw}
}

func eachLine(body io.Reader, use func(string)) error {
	limited := &io.LimitedReader{R: body, N: MaxBody}
	lines := bufio.NewReader(limited)
	for {
		line, err := lines.ReadString('\n')
		if line != "" {
			use(line)
		}
		switch {
		case errors.Is(err, io.EOF) && limited.N == 0:
			return fmt.Errorf("it is over %d MiB", MaxBody>>20)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}
