package work

import (
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// The slots that a worker has at least. The ledger counts on these until the worker has stated its own.
const (
	// AgentSlots bounds the agents and model calls that run at once on one host. They mostly wait for an endpoint.
	AgentSlots = 32
	CheckSlots = 4
)

// LoadEvery is how often a busy worker states its [Load]. A budget of seconds is overshot by about that for each command.
const LoadEvery = 200 * time.Millisecond

// Load is what a worker has in hand. It comes with the worker's hello, and then while the worker is busy. Each one
// replaces the last, and none is recorded.
type Load struct {
	Slots   int       `json:"slots"`
	Running []Running `json:"running,omitempty"`
}

// Running is a piece of work that holds one of the worker's slots, or has run a command. It may have been answered.
type Running struct {
	Work string          `json:"work"`
	Task protocol.TaskID `json:"task"`
	Slot bool            `json:"slot,omitempty"`
	// Ran is for how long its commands have run so far. Its answer will charge at least that.
	Ran time.Duration `json:"ran,omitempty"`
}
