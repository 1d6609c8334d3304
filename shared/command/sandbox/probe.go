package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Support is what a host can do. Reason and Remedy are empty at level full.
type Support struct {
	Level  protocol.Containment `json:"level"`
	Reason string               `json:"reason,omitempty"` // why the level is not higher
	Remedy string               `json:"remedy,omitempty"` // how to raise it
	// Landlock is the version of its ABI that the level uses, or 0.
	Landlock int `json:"landlock,omitempty"`
}

func uncontained(reason, remedy string) Support {
	return Support{Level: protocol.ContainmentNone, Reason: reason, Remedy: remedy}
}

// Probe finds the best level, no higher than limit (empty means full), by building a real sandbox and trying its
// guards. An unknown limit gives level none.
func Probe(limit protocol.Containment) Support {
	const unset = "unset TENON_CONTAINMENT to use the best level that this host has"
	if _, err := maxABI(); err != nil {
		return uncontained(err.Error(), "unset it, or give a number such as 4")
	}
	var s Support
	switch limit {
	case "", protocol.ContainmentFull:
		s = probeHost(Support{Level: protocol.ContainmentFull})
	case protocol.ContainmentLandlock:
		s = probeHost(Support{Level: limit, Reason: "TENON_CONTAINMENT limits the level to landlock", Remedy: unset})
	case protocol.ContainmentNone:
		s = uncontained("TENON_CONTAINMENT limits the level to none", unset)
	default:
		s = uncontained(fmt.Sprintf("%q is not a containment level", limit), "set TENON_CONTAINMENT to full, landlock or none")
	}
	s.Landlock = abiAt(s.Level, landlockABI())
	return s
}

// reached holds, by the operator's limits, each probe that found all that those allow.
var reached sync.Map

// probeOnce lets the workers of one process share a trial. A failure may pass, so it is not shared.
func probeOnce(limit protocol.Containment) Support {
	limits := [2]string{string(limit), os.Getenv(maxABIVariable)}
	stored, _ := reached.Load(limits)
	if s, ok := stored.(Support); ok {
		return s
	}
	s := Probe(limit)
	if s.Level == cmp.Or(limit, protocol.ContainmentFull) {
		reached.Store(limits, s)
	}
	return s
}

// trial is what the probe sets up for a sandbox to try its guards on.
type trial struct {
	Work          string // a folder that the sandbox may write
	Shown, Hidden string // a file that it may only read, and one that it may not
	Process       int    // the one that probes
	Port          int    // of a server on the host's loopback
	Socket        string // of an abstract Unix server
}

// newTrial sets up a trial, which lasts until end is called.
func newTrial() (t *trial, end func(), err error) {
	dir, err := os.MkdirTemp("", "tenon-probe-")
	if err != nil {
		return nil, nil, err
	}
	var servers []net.Listener
	clean := func() {
		for _, l := range servers {
			_ = l.Close()
		}
		_ = os.RemoveAll(dir)
	}
	defer func() {
		if err != nil {
			clean()
		}
	}()
	actual, err := filepath.Abs(dir)
	if err == nil {
		actual, err = filepath.EvalSymlinks(actual)
	}
	if err != nil {
		return nil, nil, err
	}
	t = &trial{
		Work: actual + "/work", Shown: actual + "/shown/file", Hidden: actual + "/hidden",
		Process: os.Getpid(), Socket: "@tenon-probe-" + NewRunID(),
	}
	for _, file := range []string{t.Work + "/folder/file", t.Shown, t.Hidden} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600)); err != nil {
			return nil, nil, err
		}
	}
	for _, at := range [][2]string{{"tcp4", "127.0.0.1:0"}, {"unix", t.Socket}} {
		l, err := net.Listen(at[0], at[1])
		if err != nil {
			return nil, nil, err
		}
		servers = append(servers, l)
	}
	t.Port = servers[0].Addr().(*net.TCPAddr).Port
	return t, clean, nil
}

// try builds a sandbox at the level, and tries its guards.
func try(level protocol.Containment) error {
	t, end, err := newTrial()
	if err != nil {
		return err
	}
	defer end()
	// A program that cannot exist takes every step up to and including execve,
	// and needs no shell on the host.
	spec := Spec{
		Argv: []string{"./absent"}, Dir: t.Work, Live: true, Timeout: time.Minute,
		Read: []string{filepath.Dir(t.Shown)}, Hide: []string{t.Hidden}, trial: t,
	}
	_, err = New(Options{}).run(context.Background(), level, spec)
	if _, reached := err.(*StartError); reached { //nolint:errorlint // run never wraps it
		return nil
	}
	return cmp.Or(err, errors.New("a trial run ended early"))
}
