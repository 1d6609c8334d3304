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
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// stack is a tenon up with a connection and a workspace for each client.
type stack struct {
	*bench
	folder  string
	process *exec.Cmd
	urls    struct{ NATS, HTTP string }
	conns   []*client.Client
	count   atomic.Int64
}

func (b *bench) newStack(name string) (*stack, error) {
	s := &stack{bench: b, folder: filepath.Join(b.dir, name)}
	if err := os.Mkdir(s.folder, 0o755); err != nil {
		return nil, err
	}
	if err := errors.Join(s.up(), s.connect()); err != nil {
		return nil, errors.Join(err, s.down())
	}
	for i := range clients {
		w := protocol.Workspace{Name: fmt.Sprint("w", i), Path: filepath.Join(s.folder, fmt.Sprint("w", i))}
		if err := errors.Join(os.Mkdir(w.Path, 0o755), s.conns[0].Do(b.ctx, protocol.VerbWorkspaceAdd, w, nil)); err != nil {
			return nil, errors.Join(err, s.down())
		}
	}
	return s, nil
}

func (s *stack) tenon(dir string, args ...string) *exec.Cmd {
	return s.command(dir, s.binary, append([]string{"--home", filepath.Join(s.folder, "home")}, args...)...)
}

// up returns when the stack says that it is ready.
func (s *stack) up() error {
	cmd := s.tenon(s.folder, "up", "--json", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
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
	seed, err := os.ReadFile(filepath.Join(s.folder, "home", "actors", protocol.Operator+".nk"))
	for err == nil && len(s.conns) < clients {
		var c *client.Client
		if c, err = client.Connect(client.Config{URL: s.urls.NATS, Seed: seed}); err == nil {
			s.conns = append(s.conns, c)
		}
	}
	return err
}

func (s *stack) down() error {
	for _, c := range s.conns {
		c.Close()
	}
	cmd := s.process
	if s.conns, s.process = nil, nil; cmd == nil {
		return nil
	}
	return errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
}

// run takes one whole task through tenon.req.task.run.
func (s *stack) run(client int) (protocol.Result, error) {
	key := fmt.Sprint("note ", s.count.Add(1))
	spec := protocol.TaskSpec{
		Key: key, Workspace: fmt.Sprint("w", client), Proposer: protocol.Proposer{Files: map[string]string{"note.txt": key + "\n"}},
		Grant: protocol.Grant{Checks: []protocol.Check{{File: "note.txt", Contains: key}}, Accept: []string{protocol.Auto}},
	}
	var result protocol.Result
	err := s.conns[client].Do(s.ctx, protocol.VerbTaskRun, spec, &result)
	if err == nil && (result.Status != protocol.StatusCompleted || result.Replayed) {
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
