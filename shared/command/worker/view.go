package worker

import (
	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// WorkFolder returns the folder of spec as its command will see it.
func (j *Job) WorkFolder(spec sandbox.Spec) string { return j.host.sandbox.WorkFolder(spec) }

// Sandboxed reports whether this host's commands run with any containment.
func (j *Job) Sandboxed() bool { return j.host.sandbox.Support().Level != protocol.ContainmentNone }
