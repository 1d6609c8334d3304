package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

var hostCounts = []int{1, 2, 4}

// fleet is a stack whose workers are all on further hosts.
type fleet struct {
	*stack
	hosts []*host
}

// hosts measures how throughput grows with the worker hosts that the same clients' workspaces are spread over.
func (b *bench) hosts() error {
	return b.runInNamespace("-tenon", b.binary, "-dir", b.dir, "-round", b.round.String(), "-slow-rounds", fmt.Sprint(b.slowRounds), "hosts")
}

func (b *bench) hostsInNamespace() (err error) {
	f := &fleet{stack: &stack{bench: b, folder: filepath.Join(b.dir, "hosts")}}
	defer func() {
		err = errors.Join(err, f.down())
		for _, h := range f.hosts {
			err = errors.Join(err, h.close())
		}
	}()
	if err := f.upWithHosts(slices.Max(hostCounts)); err != nil {
		return err
	}
	// One task from each client, all at once.
	waiting := func(hosts int) (float64, error) {
		rate, _, err := load(clients, 0, f.spread(hosts, waitingTask))
		return rate, err
	}
	small := func(hosts int) (float64, error) {
		rate, _, err := load(clients, b.round*2/3, f.spread(hosts, smallTask))
		return rate, err
	}
	if err := f.scale("Tasks that wait", waiting); err != nil {
		return err
	}
	return f.countProcessorTime(func() error { return f.scale("Small tasks", small) })
}

// waitingTask holds an agent's slot and then a check's, and computes next to nothing.
func waitingTask(note string) protocol.TaskSpec {
	return protocol.TaskSpec{
		Proposer: protocol.Proposer{Agent: []string{"sh", "-c", fmt.Sprintf("sleep 0.5 && echo %s > note.txt", note)}},
		Grant:    protocol.Grant{Checks: []protocol.Check{{Run: fmt.Sprintf("sleep 0.5 && grep -qx '%s' note.txt", note)}}},
	}
}

// spread has each client do its tasks on one of the first so many hosts.
func (f *fleet) spread(hosts int, task func(note string) protocol.TaskSpec) func(client int) error {
	return func(client int) error {
		_, err := f.runOn(f.hosts[client%hosts].name, client, task)
		return err
	}
}

// scale prints the rate of a load on each number of hosts, and its ratio to that on one.
func (f *fleet) scale(title string, rate func(hosts int) (float64, error)) error {
	if _, err := rate(len(f.hosts)); err != nil { // warms every worker up
		return err
	}
	heading := []string{""}
	var sides []side
	for _, hosts := range hostCounts {
		name := fmt.Sprint("On ", hosts)
		heading, sides = append(heading, name), append(sides, side{name, func() (float64, error) { return rate(hosts) }})
	}
	values, err := takeTurns(f.slowRounds, sides...)
	if err != nil {
		return err
	}
	cells := []string{title, quantity(median(values[0]), "tasks/s")}
	for _, rates := range values[1:] {
		cells = append(cells, fmt.Sprintf("%s, a ratio of %s", quantity(median(rates), "tasks/s"), ratioOf(rates, values[0])))
	}
	f.row(heading, cells...)
	return nil
}

func (f *fleet) upWithHosts(count int) error {
	if err := f.openLoopback(); err != nil {
		return err
	}
	// The links come first, since the server's certificate names the addresses that there are when it starts.
	for number := range count {
		h, err := f.newHost(number + 1)
		if err != nil {
			return err
		}
		f.hosts = append(f.hosts, h)
	}
	if err := f.upAlone("0.0.0.0:0"); err != nil {
		return err
	}
	if err := f.startServices(append([]string{"ledger-svc"}, deciders...)); err != nil {
		return err
	}
	if err := errors.Join(f.awaitServers(), f.connect()); err != nil {
		return err
	}
	for _, h := range f.hosts {
		if err := f.join(h); err != nil {
			return err
		}
	}
	return f.awaitServers()
}

// join admits a host, and starts its two workers.
func (f *fleet) join(h *host) error {
	home := filepath.Join(f.folder, h.name)
	server, err := url.Parse(f.urls.NATS)
	if err != nil {
		return err
	}
	if _, err := output(f.tenon(f.folder, "worker", "add", h.name, home)); err != nil {
		return err
	}
	for i, name := range workers {
		address := fmt.Sprintf("%s:%d", h.address, 9464+i)
		argv := h.inside(f.program(name), "--home", home, "--host", h.name, "--server", "tls://"+h.hub+":"+server.Port(), "--http", address)
		if err := f.start(name, "http://"+address+"/readyz", argv...); err != nil {
			return err
		}
	}
	return f.addWorkspaces(h.name)
}

// countProcessorTime prints what each part of the stack spent on the tasks of work, for each.
func (f *fleet) countProcessorTime(work func() error) error {
	tasks := f.count.Load()
	before, err := f.processorTimes()
	if err := errors.Join(err, work()); err != nil {
		return err
	}
	after, err := f.processorTimes()
	if err != nil {
		return err
	}
	for _, part := range slices.Concat([]string{"ledger-svc", "NATS"}, deciders, workers, []string{"the clients"}) {
		each := (after[part] - before[part]) / float64(f.count.Load()-tasks)
		f.row([]string{"Process", "Processor time for each small task"}, part, fmt.Sprintf("%.2f ms", each))
	}
	return nil
}

func (f *fleet) processorTimes() (map[string]float64, error) {
	parts := map[int]string{f.process.Process.Pid: "NATS", os.Getpid(): "the clients"}
	for _, server := range f.servers {
		parts[server.process.Process.Pid] = server.name
	}
	times := map[string]float64{}
	for pid, part := range parts {
		spent, err := processorTime(pid)
		if err != nil {
			return nil, err
		}
		times[part] += spent
	}
	return times, nil
}
