// Package shellenv takes a caller's environment to the workers on the same host, so that it never passes through a
// stream or touches a disk. It is not API.
//
// Each process that runs workers has a socket in the home's run folder. A caller sends all of them its environment
// under one random handle, and only that handle goes into the task. The message is a version, the handle and the
// variables, with a NUL between them. The answer is one byte, once the environment is held.
package shellenv

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/shared/platform/localsock"
)

const (
	version = "1"
	// maxBytes bounds one environment. Linux and macOS start no program with one as large.
	maxBytes = 8 << 20
	// maxHeld bounds all that a store holds, which is some ten thousand usual environments. The oldest go first.
	maxHeld  = 32 << 20
	overhead = 256 // counted for each environment, so that empty ones are bounded too
	patience = 10 * time.Second
)

// Store holds environments in memory.
type Store struct {
	path     string
	listener net.Listener

	mu       sync.Mutex
	byHandle map[string]string // the variables as they were sent
	order    []string
	held     int
	last     time.Time
}

// Listen returns a store that takes environments through a socket in dir, a private folder.
func Listen(dir string) (*Store, error) {
	s := &Store{path: filepath.Join(dir, "shell-"+rand.Text()[:8]+".sock"), byHandle: map[string]string{}}
	listener, err := localsock.Listen(s.path)
	if err != nil {
		return nil, err
	}
	s.listener = listener
	go localsock.Serve(listener, s.receive)
	return s, nil
}

// Close removes the socket.
func (s *Store) Close() {
	_ = os.Remove(s.path)
	_ = s.listener.Close()
}

// Lookup returns the environment that was handed over under handle.
func (s *Store) Lookup(handle string) ([]string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	variables, ok := s.byHandle[handle]
	return strings.FieldsFunc(variables, func(r rune) bool { return r == 0 }), ok
}

// Last returns when an environment last arrived.
func (s *Store) Last() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

func (s *Store) receive(conn net.Conn) {
	_ = conn.SetDeadline(time.Now().Add(patience))
	message, err := io.ReadAll(io.LimitReader(conn, maxBytes+1))
	parts := bytes.SplitN(message, []byte{0}, 3)
	if err != nil || len(message) > maxBytes || len(parts) != 3 || string(parts[0]) != version {
		return
	}
	s.hold(string(parts[1]), string(parts[2]))
	_, _ = conn.Write([]byte{1})
}

func (s *Store) hold(handle, variables string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.byHandle[handle]; known {
		return
	}
	s.byHandle[handle], s.order, s.last = variables, append(s.order, handle), time.Now()
	for s.held += len(handle) + len(variables) + overhead; s.held > maxHeld; s.order = s.order[1:] {
		oldest := s.order[0]
		s.held -= len(oldest) + len(s.byHandle[oldest]) + overhead
		delete(s.byHandle, oldest)
	}
}
