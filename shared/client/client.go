// Package client is the Go client of Tenon's NATS API.
//
// A request that Tenon does not carry out returns an error of type [*protocol.Refusal]. A task that ends badly is
// not an error: read the Status of its [protocol.Result].
//
// The client rides out a restart of the server or of ledger-svc, and a request that is lost on the way. It sends
// again only what is safe to repeat: reads, batches, and submissions that have a key. If the answer to anything else
// is lost, the error is [ErrOutcomeUnknown].
//
// This package is public API: names are added, but never removed or given another meaning.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

const defaultPatience = 30 * time.Second

// The errors that are not refusals wrap one of these, or the context's error.
var (
	// ErrBadKey means that the seed is not a user's nkey seed.
	ErrBadKey = errors.New("not a user's nkey seed, which begins with SU")
	// ErrNotAdmitted means that the server does not know the key: its actor was never added, or is disabled.
	ErrNotAdmitted = errors.New("the server does not admit this key")
	// ErrUnavailable means that Tenon could not be reached. A request that is safe to repeat may have arrived.
	ErrUnavailable = errors.New("no answer from Tenon")
	// ErrOutcomeUnknown means that a request was sent and its answer was lost. Read the record before sending it again.
	ErrOutcomeUnknown = errors.New("the request was sent and its answer was lost, so it may have been carried out")
)

// Config says where Tenon is and who is calling.
type Config struct {
	// URL is a NATS URL, or several with commas between them.
	URL string
	// Seed is the actor's nkey seed: the content of its .nk file.
	Seed []byte
	// Key and Sign stand in for Seed when the private key is kept elsewhere: the actor's public nkey, and a function
	// that signs with it. Sign is called on each connect and reconnect, and for each approval.
	Key  string
	Sign func(message []byte) ([]byte, error)
	// CAFile, if set, requires TLS and names a PEM file with the authorities to trust.
	CAFile string
	// Patience is how long a request keeps trying while Tenon is away. Zero means 30 seconds.
	Patience time.Duration
	// Shell, if set, hands the caller's environment to the workers on this host and returns its handle. Approve,
	// Reconcile and Resume send that along, for the commands that the task may still run.
	Shell func(context.Context) (string, error)
}

// Client is one actor's connection. It is safe for concurrent use.
type Client struct {
	conn     *nats.Conn
	sign     func(message []byte) ([]byte, error)
	patience time.Duration
	shell    func(context.Context) (string, error)

	mu     sync.Mutex
	broken chan struct{} // closed when the present connection breaks
}

// Connect connects as the actor whose key config holds. Close the client when done.
func Connect(config Config) (*Client, error) {
	public, sign, err := config.signer()
	if err != nil {
		return nil, ErrBadKey
	}
	c := &Client{sign: sign, shell: config.Shell, patience: cmp.Or(config.Patience, defaultPatience), broken: make(chan struct{})}
	options := []nats.Option{
		nats.Name("tenon client"), nats.Nkey(public, sign), nats.Timeout(10 * time.Second),
		nats.MaxReconnects(-1), nats.ReconnectWait(200 * time.Millisecond),
		// A server that is cut off closes nothing. The defaults would take six minutes to notice.
		nats.PingInterval(5 * time.Second), nats.MaxPingsOutstanding(3),
		// With no buffer, a request made while disconnected fails at once, and so is known not to have been sent.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { c.markBroken() }),
		// The default handler prints to stderr. These errors reach the caller through its requests.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if config.CAFile != "" {
		options = append(options, nats.RootCAs(config.CAFile))
	}
	if c.conn, err = nats.Connect(config.URL, options...); err != nil {
		return nil, connectionError(err)
	}
	return c, nil
}

func (config Config) signer() (public string, sign func([]byte) ([]byte, error), err error) {
	if config.Sign != nil && nkeys.IsValidPublicUserKey(config.Key) {
		return config.Key, config.Sign, nil
	}
	key, err := nkeys.ParseDecoratedUserNKey(config.Seed)
	if err != nil {
		return "", nil, err
	}
	public, err = key.PublicKey()
	return public, key.Sign, err
}

// Close ends the connection. Tasks go on without it.
func (c *Client) Close() { c.conn.Close() }

func connectionError(err error) error {
	if errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthRevoked) {
		return ErrNotAdmitted
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func (c *Client) markBroken() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.broken)
	c.broken = make(chan struct{})
}

func (c *Client) whenBroken() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.broken
}
