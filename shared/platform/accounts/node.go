package accounts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/platform/topology"
)

var errAway = errors.New("it cannot be reached")

// Node is one NATS server.
type Node struct {
	Name string
	// Dial connects to this very server, and never to another of its cluster.
	Dial func(options ...nats.Option) (*nats.Conn, error)
	// Reload has the server read its configuration again.
	Reload func(ctx context.Context) error
}

// External returns the server at url, which is told to reload through the system account.
func External(url string, system keyfile.Key, common ...nats.Option) Node {
	dial := func(options ...nats.Option) (*nats.Conn, error) {
		nc, err := nats.Connect(url, append(append(options, nats.NoReconnect()), common...)...)
		if _, network := errors.AsType[net.Error](err); network || errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w: %w", errAway, err)
		}
		return nc, err
	}
	return Node{Name: url, Dial: dial, Reload: func(ctx context.Context) error {
		nc, err := dial(system.Option())
		if err != nil {
			return err
		}
		defer nc.Close()
		return requestReload(ctx, nc)
	}}
}

func requestReload(ctx context.Context, system *nats.Conn) error {
	msg, err := system.RequestWithContext(ctx, "$SYS.REQ.SERVER."+system.ConnectedServerId()+".RELOAD", nil)
	if errors.Is(err, nats.ErrConnectionClosed) {
		return fmt.Errorf("%w: %w", errAway, err)
	} else if err != nil {
		return err
	}
	var reply struct {
		Error *struct {
			Description string `json:"description"`
		} `json:"error"`
	}
	if err := json.Unmarshal(msg.Data, &reply); err != nil || reply.Error == nil {
		return err
	}
	return fmt.Errorf("it refused to reload: %s", reply.Error.Description)
}

// update has the server load the file that holds the probe's account, and sees that it did.
func (n Node) update(ctx context.Context, ledger, probe keyfile.Key) error {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	// The imports of an account that a reload adds are dead until the next reload.
	for range 2 {
		if err := n.Reload(ctx); err != nil {
			return err
		}
	}
	return n.probe(ctx, ledger, probe)
}

func (n Node) probe(ctx context.Context, ledger, probe keyfile.Key) error {
	core, err := n.Dial(ledger.Option())
	if err != nil {
		return err
	}
	defer core.Close()
	if _, err := core.Subscribe(topology.ProbeSubject, func(m *nats.Msg) { _ = m.Respond(nil) }); err != nil {
		return err
	}
	if err := core.FlushWithContext(ctx); err != nil {
		return err
	}
	member, err := n.Dial(probe.Option())
	if errors.Is(err, nats.ErrAuthorization) {
		return fmt.Errorf("it reloaded without reading the new %s; give it the same accounts folder as ledger-svc", topology.MembersFile)
	} else if err != nil {
		return err
	}
	defer member.Close()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if _, err := member.RequestWithContext(ctx, topology.ProbeSubject, nil); err != nil {
		return fmt.Errorf("a new account's import does not work: %w", err)
	}
	return nil
}
