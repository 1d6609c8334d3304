package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// stack is a tenon up with a connection and a workspace for each client.
type stack struct {
	*bench
	folder  string
	process *exec.Cmd
	urls    struct{ NATS, HTTP, CA string }
	conns   []*client.Client
	count   atomic.Int64
	// servers are those that run as processes of their own, in the order of their starts.
	servers []server
}

func (b *bench) newStack(name string) (*stack, error) {
	s := &stack{bench: b, folder: filepath.Join(b.dir, name)}
	if err := os.Mkdir(s.folder, 0o755); err != nil {
		return nil, err
	}
	if err := errors.Join(s.up(), s.connect()); err != nil {
		return nil, errors.Join(err, s.down())
	}
	if err := s.addWorkspaces(protocol.LocalHost); err != nil {
		return nil, errors.Join(err, s.down())
	}
	return s, nil
}

func workspaceOf(client int, host string) string { return fmt.Sprintf("w%d-%s", client, host) }

// addWorkspaces gives each client an empty workspace on a host.
func (s *stack) addWorkspaces(host string) error {
	for i := range clients {
		name := workspaceOf(i, host)
		w := protocol.Workspace{Name: name, Path: filepath.Join(s.folder, name), Host: host}
		if err := errors.Join(os.Mkdir(w.Path, 0o755), s.conns[0].Do(s.ctx, protocol.VerbWorkspaceAdd, w, nil)); err != nil {
			return err
		}
	}
	return nil
}

func (s *stack) home() string { return filepath.Join(s.folder, "home") }

func (s *stack) keyFile() string { return filepath.Join(s.home(), "actors", protocol.Operator+".nk") }

func (s *stack) tenon(dir string, args ...string) *exec.Cmd {
	return s.command(dir, s.binary, append([]string{"--home", s.home()}, args...)...)
}

func (s *stack) up() error { return s.upWith("--listen", "127.0.0.1:0") }

// upWith returns when the stack says that it is ready.
func (s *stack) upWith(flags ...string) error {
	cmd := s.tenon(s.folder, append([]string{"up", "--json", "--http", "127.0.0.1:0"}, flags...)...)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process = cmd
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &s.urls) != nil || s.urls.NATS == "" {
		return fmt.Errorf("tenon up did not start: %s", line)
	}
	return nil
}

func (s *stack) connect() error {
	seed, err := os.ReadFile(s.keyFile())
	for err == nil && len(s.conns) < clients {
		var c *client.Client
		if c, err = client.Connect(client.Config{URL: s.urls.NATS, Seed: seed, CAFile: s.urls.CA}); err == nil {
			s.conns = append(s.conns, c)
		}
	}
	return err
}

func (s *stack) down() error {
	for _, c := range s.conns {
		c.Close()
	}
	var err error
	for _, server := range slices.Backward(s.servers) {
		err = errors.Join(err, stop(server.process))
	}
	if s.process != nil {
		err = errors.Join(err, stop(s.process))
	}
	s.conns, s.servers, s.process = nil, nil, nil
	return err
}

func stop(cmd *exec.Cmd) error {
	if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
		return fmt.Errorf("stopping %v: %w", cmd.Args, err)
	}
	return nil
}

// smallTask writes one small file, and has it checked.
func smallTask(note string) protocol.TaskSpec {
	return protocol.TaskSpec{
		Key:      note,
		Proposer: protocol.Proposer{Files: map[string]string{"note.txt": note + "\n"}},
		Grant:    protocol.Grant{Checks: []protocol.Check{{File: "note.txt", Contains: note}}},
	}
}

func (s *stack) run(client int) (protocol.Result, error) {
	return s.runOn(protocol.LocalHost, client, smallTask)
}

// runOn takes one whole task, which writes a new note, through tenon.req.task.run.
func (s *stack) runOn(host string, client int, task func(note string) protocol.TaskSpec) (protocol.Result, error) {
	spec := task(fmt.Sprint("note ", s.count.Add(1)))
	spec.Workspace, spec.Accept = workspaceOf(client, host), []string{protocol.Auto}
	var result protocol.Result
	asked := time.Now()
	err := s.conns[client].Do(s.ctx, protocol.VerbTaskRun, spec, &result)
	// A client repeats a slow request, so a replay may be of this very task.
	old := result.Replayed && result.Created.Before(asked.Truncate(time.Second))
	if err == nil && (result.Status != protocol.StatusCompleted || old) {
		err = fmt.Errorf("%s is %s: %s", result.Task, result.Status, result.Message)
	}
	return result, err
}

func (s *stack) task(client int) error {
	_, err := s.run(client)
	return err
}

func (s *stack) metric(name string) (float64, error) {
	response, err := http.Get(s.urls.HTTP + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return figure(page, err, `(?m)^`+name+`\S* (\S+)$`)
}

// megabytes reads VmRSS or VmHWM, which only Linux has.
func (s *stack) megabytes(field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	kb, err := figure(status, err, field+`:\s+(\d+)`)
	return kb * 1024 / 1e6, err
}

func figure(text []byte, err error, pattern string) (float64, error) {
	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if err != nil || match == nil {
		return 0, errors.Join(err, fmt.Errorf("nothing matches %s", pattern))
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
