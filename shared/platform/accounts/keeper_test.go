package accounts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/platform/topology"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

const patience = 30 * time.Second

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(t *testing.T) keyfile.Key {
	key, err := keyfile.New()
	check(t, err)
	return key
}

type deployment struct {
	dir                   string
	keys                  topology.Keys
	system, ledger, owner keyfile.Key
}

func prepare(t *testing.T) *deployment {
	d := &deployment{dir: t.TempDir(), system: newKey(t), ledger: newKey(t), owner: newKey(t)}
	d.keys = topology.Keys{System: d.system.Public, Services: map[work.Service]string{work.Ledger: d.ledger.Public}}
	for _, s := range work.Services()[1:] {
		d.keys.Services[s] = newKey(t).Public
	}
	check(t, Prepare(d.dir, d.keys, d.owner.Public))
	return d
}

// serve starts a server from the folder, as an operator would, with a ledger that echoes each request's subject.
func (d *deployment) serve(t *testing.T) (Node, *server.Server) {
	dir := t.TempDir()
	include, err := filepath.Rel(dir, filepath.Join(d.dir, ConfigFile))
	check(t, err)
	config := filepath.Join(dir, "nats.conf")
	check(t, os.WriteFile(config, fmt.Appendf(nil, "listen: \"127.0.0.1:-1\"\njetstream: {store_dir: %q}\ninclude %q\n", dir, include), 0o600))
	options, err := server.ProcessConfigFile(config)
	check(t, err)
	options.NoSigs = true
	ns, err := server.NewServer(options)
	check(t, err)
	ns.Start()
	t.Cleanup(func() { ns.Shutdown(); ns.WaitForShutdown() })
	if !ns.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	node := External(ns.ClientURL(), d.system)
	core := dial(t, node, d.ledger)
	_, err = core.Subscribe("tenon.cmd.*.ping", func(m *nats.Msg) { _ = m.Respond([]byte(m.Subject)) })
	check(t, errors.Join(err, core.Flush()))
	return node, ns
}

func (d *deployment) keeper(t *testing.T, nodes ...Node) *Keeper {
	k, err := NewKeeper(d.dir, d.ledger, nodes, slog.New(slog.DiscardHandler))
	check(t, err)
	return k
}

func (d *deployment) actors(more ...protocol.ActorKey) []protocol.ActorKey {
	return append(more, named(protocol.Operator, d.owner))
}

func named(name string, key keyfile.Key) protocol.ActorKey {
	return protocol.ActorKey{Name: name, Key: key.Public}
}

func dial(t *testing.T, node Node, key keyfile.Key, options ...nats.Option) *nats.Conn {
	t.Helper()
	nc, err := node.Dial(append(options, key.Option(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
	check(t, err)
	t.Cleanup(nc.Close)
	return nc
}

// whoIs returns the name under which the ledger hears key, or "" if it does not.
func whoIs(node Node, key keyfile.Key) string {
	nc, err := node.Dial(key.Option())
	if err != nil {
		return ""
	}
	defer nc.Close()
	reply, err := nc.Request("tenon.req.ping", nil, patience)
	if err != nil {
		return ""
	}
	return strings.Split(string(reply.Data), ".")[2]
}

func wantName(t *testing.T, node Node, key keyfile.Key, want string) {
	t.Helper()
	if got := whoIs(node, key); got != want {
		t.Errorf("the key is heard as %q, want %q", got, want)
	}
}

func TestSyncAddsRotatesAndRemoves(t *testing.T) {
	d := prepare(t)
	node, _ := d.serve(t)
	k, first, second := d.keeper(t, node), newKey(t), newKey(t)
	wantName(t, node, d.owner, "owner")
	wantName(t, node, first, "")

	check(t, k.Sync(t.Context(), d.actors(named("include", first)), nil))
	wantName(t, node, first, "include")

	closed := make(chan struct{})
	dial(t, node, first, nats.ClosedHandler(func(*nats.Conn) { close(closed) }))
	check(t, k.Sync(t.Context(), d.actors(named("include", second)), nil))
	wantName(t, node, first, "")
	wantName(t, node, second, "include")
	select {
	case <-closed:
	case <-time.After(patience):
		t.Error("the old key is still connected")
	}

	check(t, k.Sync(t.Context(), d.actors(), nil))
	wantName(t, node, second, "")
	check(t, k.Sync(t.Context(), d.actors(named("include", second)), nil))
	wantName(t, node, second, "include")
}

// If this fails with a newer server, one reload has become enough.
func TestOneReloadIsNotEnoughAndTheProbeSeesIt(t *testing.T) {
	d := prepare(t)
	node, _ := d.serve(t)
	once, reloads := node, 0
	once.Reload = func(ctx context.Context) error {
		if reloads++; reloads > 1 {
			return nil
		}
		return node.Reload(ctx)
	}
	bot := newKey(t)
	if err := d.keeper(t, once).Sync(t.Context(), d.actors(named("bot", bot)), nil); err == nil || !strings.Contains(err.Error(), "import does not work") {
		t.Errorf("Sync: %v", err)
	}
	wantName(t, node, bot, "")
	check(t, node.Reload(t.Context()))
	wantName(t, node, bot, "bot")
}

// The request that adds an actor is itself answered after the reloads.
func TestARequestIsAnsweredAcrossASync(t *testing.T) {
	d := prepare(t)
	node, _ := d.serve(t)
	core, k, actors := dial(t, node, d.ledger), d.keeper(t, node), d.actors(named("bot", newKey(t)))
	_, err := core.Subscribe("tenon.cmd.owner.actor.add", func(m *nats.Msg) { _ = m.Respond(fmt.Append(nil, k.Sync(t.Context(), actors, nil))) })
	check(t, errors.Join(err, core.Flush()))
	reply, err := dial(t, node, d.owner).Request("tenon.req.actor.add", nil, patience)
	if check(t, err); string(reply.Data) != "<nil>" {
		t.Errorf("Sync: %s", reply.Data)
	}
}

func TestNoChangeNoReload(t *testing.T) {
	d := prepare(t)
	node, _ := d.serve(t)
	counted, reloads := node, 0
	counted.Reload = func(ctx context.Context) error { reloads++; return node.Reload(ctx) }
	k, a, b := d.keeper(t, counted), named("a", newKey(t)), named("b", newKey(t))
	check(t, k.JustLoaded())
	for i, step := range []struct {
		actors  []protocol.ActorKey
		reloads int
	}{{d.actors(), 0}, {d.actors(a, b), 2}, {d.actors(b, a), 2}} {
		if check(t, k.Sync(t.Context(), step.actors, nil)); reloads != step.reloads {
			t.Errorf("after step %d there were %d reloads, want %d", i, reloads, step.reloads)
		}
	}
	// A keeper that has just started cannot know whether the last one died between the write and the reload.
	if check(t, d.keeper(t, counted).Sync(t.Context(), d.actors(a, b), nil)); reloads != 4 {
		t.Errorf("a new keeper trusted the file")
	}
}

func TestABadMemberLocksNobodyElseOut(t *testing.T) {
	d := prepare(t)
	node, _ := d.serve(t)
	good, odd := newKey(t), newKey(t)
	check(t, d.keeper(t, node).Sync(t.Context(), d.actors(
		named("a-copy", d.owner), named("core", d.ledger), named("sys", d.system), named("x\"}\n", odd), named("*", odd),
		protocol.ActorKey{Name: "nokey", Key: "U\"}"}, named("good", good),
	), []protocol.Worker{{Host: protocol.LocalHost, EffectKey: odd.Public, VerifierKey: good.Public}}))
	restarted, _ := d.serve(t)
	wantName(t, restarted, d.owner, "owner")
	wantName(t, restarted, good, "good")
	if _, err := restarted.Dial(odd.Option()); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("connecting with a bad member's key: %v", err)
	}
}

func TestAServerThatWasCutOffCatchesUp(t *testing.T) {
	d := prepare(t)
	near, _ := d.serve(t)
	far, _ := d.serve(t)
	dead, ns := d.serve(t)
	ns.Shutdown()
	var back atomic.Bool
	cutOff := far
	cutOff.Reload = func(ctx context.Context) error {
		if back.Load() {
			return far.Reload(ctx)
		}
		return dead.Reload(ctx)
	}
	bot := newKey(t)
	actors := d.actors(named("bot", bot))
	if err := d.keeper(t, cutOff).Sync(t.Context(), actors, nil); !errors.Is(err, errAway) {
		t.Errorf("Sync with no server in reach: %v", err)
	}
	k := d.keeper(t, near, cutOff)
	check(t, k.Sync(t.Context(), actors, nil))
	wantName(t, near, bot, "bot")
	wantName(t, far, bot, "")
	back.Store(true)
	go k.Run(t.Context())
	for limit := time.Now().Add(patience); whoIs(far, bot) != "bot"; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("the server never caught up")
		}
	}
}

func TestAServerWithAnotherFolderIsNamed(t *testing.T) {
	d := prepare(t)
	node, _ := d.serve(t)
	d.dir = t.TempDir()
	check(t, Prepare(d.dir, d.keys, d.owner.Public))
	if err := d.keeper(t, node).Sync(t.Context(), d.actors(), nil); err == nil || !strings.Contains(err.Error(), "same accounts folder") {
		t.Errorf("Sync: %v", err)
	}
}

func TestTheMostActorsFit(t *testing.T) {
	d := prepare(t)
	node, _ := d.serve(t)
	actors, last := d.actors(), d.owner
	for len(actors) < protocol.MaxActors {
		last = newKey(t)
		actors = append(actors, named(fmt.Sprint("a", len(actors)), last))
	}
	check(t, d.keeper(t, node).Sync(t.Context(), actors, nil))
	wantName(t, node, last, actors[len(actors)-1].Name)
}
