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
	"sync"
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

// ErrAbandoned is the cause with which a caller breaks off an attempt whose reply nobody waits for.
var ErrAbandoned = errors.New("the agent hung up")

// Result is how one attempt ended. Only Text can hold a secret, and only one that the caller knew.
type Result struct {
	Reply
	Status int // 0 when no reply came
	Header http.Header
	Raw    []byte
	// Outgrown is a new estimate, if the usage is unknown and more output arrived than was reserved.
	Outgrown *protocol.Usage
	// Abandoned says that the attempt failed only because the caller broke it off.
	Abandoned bool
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
		if len(e.headers) > 0 {
			next += ", and the values of its headers"
		}
	case Quota:
		next = "add credit or raise the limit with the vendor"
	case Rejected:
		next = r.adviceOnRejection()
	case Incomplete:
		next = "ask for a smaller change"
	case Unavailable, Interrupted:
	}
	return fmt.Sprintf("%s: %s; %s", e, r.Why, next)
}

func (r Result) adviceOnRejection() string {
	switch {
	case r.Status == http.StatusRequestEntityTooLarge || tooLong().MatchString(r.Why):
		return "the request is too long for this model, so split the task or use a model with a larger context"
	case r.Status != http.StatusBadRequest && r.Status != http.StatusUnprocessableEntity:
		return "check its URL, API and model id with `tenon model list`"
	}
	return "the endpoint refused the request itself, so change what it names, or use another model"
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
	estimator estimator
	wantsV1   sync.Map // the base URLs that have a model only below /v1
}

// NewClient returns a Client whose every attempt goes through meter.
func NewClient(meter Meter) *Client {
	return &Client{meter: meter, transport: &http.Transport{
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
	urls, err := e.urls(call)
	if err != nil {
		return Result{}, err
	}
	hidden, guess := e.secrets(), c.estimator.estimate(call)
	attempt, err := c.meter.Begin(ctx, Request{
		Model: e.Model, ModelID: words(hidden.scrub(call.ModelID)), Body: []byte(hidden.scrub(string(call.Body))), Estimate: guess,
	})
	if err != nil {
		return Result{}, err
	}
	result := c.exchange(ctx, e, urls, call, relay)
	brokenOff := result.Failure == Interrupted || result.Failure == Unreachable
	result.Abandoned = brokenOff && errors.Is(context.Cause(ctx), ErrAbandoned)
	if result.Usage != nil {
		c.estimator.learn(call, *result.Usage)
	} else if result.Status/100 == 2 {
		result.Outgrown = outgrown(guess, result.Raw)
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	if err := c.meter.End(ctx, attempt, result); err != nil {
		return Result{}, fmt.Errorf("record the model's reply: %w", err)
	}
	return result, nil
}

// post sends the call to the first of urls. If no model is there, it tries the second, and from then on goes there at once.
func (c *Client) post(ctx context.Context, e Endpoint, urls []*url.URL, call Call) (*http.Response, error) {
	send := func(u *url.URL) (*http.Response, error) {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, u.String(), bytes.NewReader(call.Body))
		if err != nil {
			return nil, err
		}
		maps.Copy(req.Header, call.Header)
		req.Header.Set("Content-Type", "application/json")
		e.authorize(req.Header)
		return c.transport.RoundTrip(req)
	}
	if _, known := c.wantsV1.Load(e.URL); known {
		return send(urls[len(urls)-1])
	}
	first, err := send(urls[0])
	if err != nil || len(urls) == 1 || !noRoute(first) {
		return first, err
	}
	second, err := send(urls[1])
	if err == nil && noRoute(second) {
		_ = second.Body.Close()
		return first, nil
	}
	_ = first.Body.Close()
	if err == nil && second.StatusCode == http.StatusOK {
		c.wantsV1.Store(e.URL, true)
	}
	return second, err
}

func (c *Client) exchange(ctx context.Context, e Endpoint, urls []*url.URL, call Call, relay Relay) Result {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(fmt.Errorf("it was silent for %s", maxSilence)) })
	defer silence.Stop()
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	hidden := e.secrets()
	cause := func(err error) string { return words(hidden.scrub(cmp.Or(context.Cause(ctx), err).Error())) }

	resp, err := c.post(httptrace.WithClientTrace(ctx, trace), e, urls, call)
	if err != nil {
		reply := Reply{Failure: Unreachable, Why: "no reply: " + cause(err)}
		if !connected.Load() {
			reply.Usage = &protocol.Usage{}
		}
		return Result{Reply: reply}
	}
	defer func() { _ = resp.Body.Close() }()
	for _, values := range resp.Header {
		for i := range values {
			values[i] = hidden.scrub(values[i])
		}
	}
	if relay != nil {
		relay.Head(resp.StatusCode, resp.Header)
	}
	withheld := hidden
	if resp.StatusCode/100 == 2 {
		withheld = e.secretsInAnswer(call.Body)
	}
	var answer []byte
	err = eachLine(resp.Body, func(line string) {
		silence.Reset(maxSilence)
		start := len(answer)
		answer = append(answer, withheld.scrub(line)...) // a secret holds no line break, so no read can split it
		if relay != nil {
			relay.Line(answer[start:])
		}
	})
	reply := Interpret(e.API, resp.StatusCode, answer, call.MaxOutput)
	if err != nil && reply.Failure == Interrupted {
		reply.Why = "the reply broke off: " + cause(err)
	}
	// Joining a stream's pieces, or undoing JSON escapes, can bring a secret back.
	reply.Text, reply.Why = withheld.scrub(reply.Text), hidden.scrub(reply.Why)
	return Result{Reply: reply, Status: resp.StatusCode, Header: resp.Header, Raw: []byte(hidden.scrub(string(answer)))}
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
