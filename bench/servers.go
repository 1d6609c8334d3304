package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// startPatience allows for a cluster's first election.
const startPatience = time.Minute

var (
	deciders = []string{"authority-svc", "scheduler-svc", "acceptance-svc"}
	workers  = []string{"effect-svc", "verifier-svc"}
)

// server is a service or a NATS server in a process of its own.
type server struct {
	name    string
	process *exec.Cmd
	// ready is a URL that answers 200 once it serves.
	ready, log string
}

// upAlone starts a tenon up that is only a NATS server.
func (s *stack) upAlone(listen string) error {
	if err := os.Mkdir(s.folder, 0o755); err != nil {
		return err
	}
	return s.upWith("--listen", listen, "--without", "ledger-svc,"+strings.Join(deciders, ",")+","+strings.Join(workers, ","))
}

func (b *bench) program(name string) string { return filepath.Join(filepath.Dir(b.binary), name) }

// start starts a server, which down stops.
func (s *stack) start(name, ready string, argv ...string) error {
	log, err := os.CreateTemp(s.folder, name+"-*.log")
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command(s.folder, argv[0], argv[1:]...)
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.servers = append(s.servers, server{name, cmd, ready, log.Name()})
	return nil
}

// startServices starts services on the stack's own home.
func (s *stack) startServices(names []string, flags ...string) error {
	for _, name := range names {
		address, err := freeAddresses(1)
		if err != nil {
			return err
		}
		argv := append([]string{s.program(name), "--home", s.home(), "--server", s.urls.NATS, "--http", address[0]}, flags...)
		if err := s.start(name, "http://"+address[0]+"/readyz", argv...); err != nil {
			return err
		}
	}
	return nil
}

func (s *stack) awaitServers() error {
	for _, server := range s.servers {
		err := s.await(func(context.Context) bool {
			response, err := http.Get(server.ready)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
		if err != nil {
			log, _ := os.ReadFile(server.log) // it only adds to the message
			return fmt.Errorf("%s is not ready: %w\n%s", server.name, err, log)
		}
	}
	return nil
}

func (b *bench) await(holds func(context.Context) bool) error {
	ctx, cancel := context.WithTimeout(b.ctx, startPatience)
	defer cancel()
	for !holds(ctx) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// freeAddresses returns distinct addresses on loopback.
func freeAddresses(count int) (addresses []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

// processorTime returns the milliseconds that a process has spent so far, in the kernel too, without its children's.
func processorTime(pid int) (float64, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	// After the name in brackets, utime and stime are the 12th and 13th fields, in hundredths of a second.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var total float64
	for _, field := range fields[11:13] {
		ticks, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return 0, err
		}
		total += ticks * 10
	}
	return total, nil
}
