package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Support is what a host can do. Reason and Remedy are empty at level full.
type Support struct {
	Level  protocol.Containment `json:"level"`
	Reason string               `json:"reason,omitempty"` // why the level is not higher
	Remedy string               `json:"remedy,omitempty"` // how to raise it
}

// Probe finds the best level, no higher than limit (empty means full), by
// building a real sandbox. An unknown limit gives level none.
func Probe(limit protocol.Containment) Support {
	const unset = "unset TENON_CONTAINMENT to use the best level that this host has"
	switch limit {
	case "", protocol.ContainmentFull:
		return probeHost(Support{Level: protocol.ContainmentFull})
	case protocol.ContainmentLandlock:
		return probeHost(Support{limit, "TENON_CONTAINMENT limits the level to landlock", unset})
	case protocol.ContainmentNone:
		return Support{limit, "TENON_CONTAINMENT limits the level to none", unset}
	}
	return Support{protocol.ContainmentNone, fmt.Sprintf("%q is not a containment level", limit),
		"set TENON_CONTAINMENT to full, landlock or none"}
}

// try builds a sandbox at the level.
func try(level protocol.Containment) error {
	dir, err := os.MkdirTemp("", "tenon-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(dir) }()
	// A program that cannot exist takes every step up to and including execve,
	// and needs no shell on the host.
	spec := Spec{Argv: []string{"./absent"}, Dir: dir, Timeout: time.Minute}
	_, err = New(Options{}).run(context.Background(), level, spec)
	if _, reached := err.(*StartError); reached { //nolint:errorlint // run never wraps it
		return nil
	}
	return cmp.Or(err, errors.New("a trial run ended early"))
}
