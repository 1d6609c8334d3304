package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// cluster compares the small tasks on three NATS servers with the same on one. On both sides each server and each
// service is a process of its own, so the copies are the only difference.
func (b *bench) cluster() (err error) {
	three := &stack{bench: b, folder: filepath.Join(b.dir, "three-servers")}
	one := &stack{bench: b, folder: filepath.Join(b.dir, "one-server")}
	defer func() { err = errors.Join(err, three.down(), one.down()) }()
	if err := errors.Join(three.upOn(3), one.upOn(1)); err != nil {
		return err
	}
	return errors.Join(
		b.compare("64 clients", "tasks/s", side{"Three servers", b.rate(three.task)}, side{"One server", b.rate(one.task)}),
		b.compare("One client, median latency", "ms", side{"Three servers", b.latency(three.task)}, side{"One server", b.latency(one.task)}),
		three.awaitCopies(3))
}

// upOn starts the six services on so many NATS servers, each of which holds the streams.
func (s *stack) upOn(nodes int) error {
	// That leaves the keys and the accounts in the home, and no ledger.
	if err := errors.Join(s.upAlone("127.0.0.1:0"), s.down()); err != nil {
		return err
	}
	if err := s.startNodes(nodes); err != nil {
		return err
	}
	err := errors.Join(s.startServices([]string{"ledger-svc"}, "--replicas", fmt.Sprint(nodes)), s.startServices(slices.Concat(deciders, workers)))
	if err != nil {
		return err
	}
	if err := s.awaitServers(); err != nil {
		return err
	}
	if err := errors.Join(s.awaitCopies(nodes), s.connect()); err != nil {
		return err
	}
	return s.addWorkspaces(protocol.LocalHost)
}

// startNodes starts servers with the settings of deploy/nats-cluster.conf, but for TLS.
func (s *stack) startNodes(nodes int) error {
	addresses, err := freeAddresses(3 * nodes)
	if err != nil {
		return err
	}
	listen, monitor, routes := addresses[:nodes], addresses[nodes:2*nodes], addresses[2*nodes:]
	for i := range nodes {
		name := fmt.Sprint("node", i)
		config := fmt.Sprintf("server_name: %s\nlisten: %q\nhttp: %q\njetstream: {store_dir: %q, sync_interval: always}\ninclude accounts.conf\n",
			name, listen[i], monitor[i], filepath.Join(s.folder, name))
		if nodes > 1 {
			config += fmt.Sprintf("cluster: {name: tenon, listen: %q, routes: [\"nats://%s\"]}\n", routes[i], strings.Join(routes, `", "nats://`))
		}
		file := filepath.Join(s.home(), "nats", name+".conf")
		if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
			return err
		}
		if err := s.start(name, "http://"+monitor[i]+"/healthz", s.program("nats-server"), "-c", file); err != nil {
			return err
		}
	}
	s.urls.NATS = "nats://" + strings.Join(listen, ",nats://")
	return s.awaitServers()
}

// awaitCopies returns when so many servers hold the whole ledger.
func (s *stack) awaitCopies(want int) error {
	key, err := nats.NkeyOptionFromSeed(s.keyFile())
	if err != nil {
		return err
	}
	conn, err := nats.Connect(s.urls.NATS, key)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	copies := 0
	err = s.await(func(ctx context.Context) bool {
		stream, err := js.Stream(ctx, protocol.StreamLedger)
		if err != nil {
			return false
		}
		copies = 1
		if peers := stream.CachedInfo().Cluster; peers != nil {
			copies += len(slices.DeleteFunc(peers.Replicas, func(p *jetstream.PeerInfo) bool { return !p.Current }))
		}
		return copies == want
	})
	if err != nil {
		return fmt.Errorf("%d servers hold the ledger, and not %d: %w", copies, want, err)
	}
	return nil
}
