package accounts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/platform/topology"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	// nodeTimeout bounds one attempt to update one server.
	nodeTimeout = 20 * time.Second
	retryEvery  = 2 * time.Second
)

// Keeper is the service.Accounts of a deployment.
type Keeper struct {
	dir    string
	public publicKeys
	ledger keyfile.Key
	nodes  []Node
	log    *slog.Logger

	mu      sync.Mutex
	written bool        // whether members is what the file holds
	members string      // the file's accounts, without the probe's
	probe   keyfile.Key // the key of the probe's account in the file
	behind  []Node      // the servers that are not known to have loaded the file
}

// NewKeeper returns the keeper of the accounts in dir, which the servers in nodes include. It probes with the key of
// ledger-svc.
func NewKeeper(dir string, ledger keyfile.Key, nodes []Node, log *slog.Logger) (*Keeper, error) {
	public, err := readPublic(dir)
	if err != nil {
		return nil, err
	}
	return &Keeper{dir: dir, public: public, ledger: ledger, nodes: nodes, log: log}, nil
}

// OperatorKey returns the public nkey that a new ledger records for the operator.
func (k *Keeper) OperatorKey() string { return k.public.Operator }

// JustLoaded says that every server has just started from the folder as it is, which can spare the first Sync a reload.
func (k *Keeper) JustLoaded() error {
	text, err := os.ReadFile(filepath.Join(k.dir, topology.MembersFile))
	k.mu.Lock()
	defer k.mu.Unlock()
	k.members, _, k.written = strings.Cut(strings.TrimPrefix(string(text), generated), probeMark)
	return err
}

// Sync returns when exactly these actors and workers are admitted by every server that can be reached, and at least
// one can. A server that is down reads the file when it starts, and [Keeper.Run] sees to one that is cut off.
func (k *Keeper) Sync(ctx context.Context, actors []protocol.ActorKey, workers []protocol.Worker) error {
	members, leftOut := topology.Members(k.public.Keys, actors, workers)
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.written || members != k.members {
		if len(leftOut) > 0 {
			k.log.Error("some members cannot connect, because their keys are already in use; give each a key of its own",
				"members", leftOut)
		}
		probe, err := keyfile.New()
		if err != nil {
			return err
		}
		k.written = false
		if err := writeMembers(k.dir, members, topology.Probe(probe.Public)); err != nil {
			return fmt.Errorf("writing the NATS accounts: %w", err)
		}
		k.written, k.members, k.probe, k.behind = true, members, probe, k.nodes
	}
	return k.catchUp(ctx)
}

// Run brings servers that missed a Sync up to date when they are back, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryEvery):
		}
		k.mu.Lock()
		err := k.catchUp(ctx)
		k.mu.Unlock()
		if err != nil && ctx.Err() == nil {
			k.log.Warn("a NATS server does not have the present accounts", "error", err)
		}
	}
}

func (k *Keeper) catchUp(ctx context.Context) error {
	results := make([]error, len(k.behind))
	var wg sync.WaitGroup
	for i, node := range k.behind {
		wg.Go(func() { results[i] = node.update(ctx, k.ledger, k.probe) })
	}
	wg.Wait()
	var behind []Node
	var failed, away []error
	for i, err := range results {
		if err == nil {
			continue
		}
		behind = append(behind, k.behind[i])
		err = fmt.Errorf("updating the accounts of the NATS server %s: %w", k.behind[i].Name, err)
		if errors.Is(err, errAway) {
			away = append(away, err)
		} else {
			failed = append(failed, err)
		}
	}
	if k.behind = behind; len(away) == len(k.nodes) {
		return errors.Join(away...)
	}
	return errors.Join(failed...)
}
