//go:build cluster

package faults

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/shared/platform/accounts"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

const nodeVariable = "FAULTS_NODE_CONFIG"

// TestMain lets this binary stand in as a NATS node, so that a node is a process that can be killed.
func TestMain(m *testing.M) {
	config := os.Getenv(nodeVariable)
	if config == "" {
		os.Exit(m.Run())
	}
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		panic(err)
	}
	node := server.New(options)
	node.ConfigureLogger()
	node.Start()
	node.WaitForShutdown()
}

type cluster struct {
	*harness.Stack
	t     *testing.T
	nodes [3]*exec.Cmd
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	harness.Must(t, listener.Close())
	return listener.Addr().String()
}

// newCluster moves a split stack, with a new ledger, onto three nodes. The first takes the old server's address.
func newCluster(t *testing.T) *cluster {
	c := &cluster{Stack: harness.Split(t, harness.NoAudit()), t: t}
	for _, service := range work.Services() {
		c.Stop(service)
	}
	c.Down()
	harness.Must(t, os.RemoveAll(ledgerDir(t, c.Stack)))
	clients := []string{strings.TrimPrefix(c.URL, "nats://"), freeAddress(t), freeAddress(t)}
	routes := []string{freeAddress(t), freeAddress(t), freeAddress(t)}
	for i := range c.nodes {
		harness.Must(t, os.WriteFile(c.config(i), fmt.Appendf(nil,
			"server_name: \"%d\"\nlisten: %q\nlog_file: %q\njetstream: {store_dir: %q, sync_interval: always}\n"+
				"cluster: {name: tenon, listen: %q, routes: [\"nats://%s\"]}\ninclude %q\n",
			i, clients[i], c.config(i)+".log", harness.TempDir(t), routes[i], strings.Join(routes, `", "nats://`), accounts.ConfigFile), 0o600))
		c.startNode(i)
	}
	for _, service := range work.Services() {
		c.Start(service, "TENON_SERVER=nats://"+strings.Join(clients, ",nats://"), "TENON_REPLICAS=3")
	}
	return c
}

func (c *cluster) config(node int) string {
	return filepath.Join(openHome(c.t, c.Stack).AccountsDir(), fmt.Sprintf("node%d.conf", node))
}

func (c *cluster) startNode(i int) {
	self, err := os.Executable()
	harness.Must(c.t, err)
	node := exec.Command(self)
	node.Env, node.Stderr = []string{nodeVariable + "=" + c.config(i)}, os.Stderr
	harness.Must(c.t, node.Start())
	c.nodes[i] = node
	c.t.Cleanup(func() { end(node) })
}

func end(node *exec.Cmd) {
	_ = node.Process.Kill()
	_ = node.Wait()
}

// leader waits until all three nodes hold the stream, and returns the one that leads it.
func (c *cluster) leader(js jetstream.JetStream, name string) (node int) {
	harness.Eventually(c.t, name+" is on three nodes", func() bool {
		stream, err := insist(c.t.Context(), func(ctx context.Context) (jetstream.Stream, error) { return js.Stream(ctx, name) })
		harness.Must(c.t, err)
		peers := stream.CachedInfo().Cluster
		node, err = strconv.Atoi(peers.Leader)
		return err == nil && len(peers.Replicas) == 2 && peers.Replicas[0].Current && peers.Replicas[1].Current
	})
	return node
}

func TestALeaderIsKilledOrFrozenUnderLoad(t *testing.T) {
	c := newCluster(t)
	js, err := jetstream.New(c.Conn(protocol.Operator))
	harness.Must(t, err)
	l := startLoad(t, c.Stack)
	l.progress(8)
	for _, stream := range []string{protocol.StreamLedger, protocol.StreamBus} {
		node := c.leader(js, stream)
		t.Logf("killing node %d, which leads %s", node, stream)
		end(c.nodes[node])
		l.progress(12)
		c.startNode(node)
	}
	// A frozen node keeps its connections open and answers nothing, and wakes believing that it still leads.
	node := c.leader(js, protocol.StreamLedger)
	t.Logf("freezing node %d", node)
	harness.Must(t, c.nodes[node].Process.Signal(syscall.SIGSTOP))
	l.progress(12)
	harness.Must(t, c.nodes[node].Process.Signal(syscall.SIGCONT))
	l.progress(12)
	l.finish()

	export := filepath.Join(harness.TempDir(t), "export")
	c.Tenon("", "export", "--server", c.URL, "--nkey", c.KeyFile(protocol.Operator), export).Want(0)
	c.Tenon("", "audit", export).Want(0)
}
