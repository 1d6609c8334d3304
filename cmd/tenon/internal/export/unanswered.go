package export

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// unanswered holds the requests that have no answer so far. An export of a busy deployment ends with some, and lists
// them, so that an audit can take any other missing answer for one that was removed.
type unanswered map[protocol.Seq]bool

func (u unanswered) follow(line []byte) error {
	if !bytes.Contains(line, []byte(`"request`)) {
		return nil
	}
	var event struct {
		Seq  protocol.Seq  `json:"seq"`
		Kind protocol.Kind `json:"kind"`
		Data struct {
			Request protocol.Seq `json:"request"`
		} `json:"data"`
	}
	if err := work.Decode(line, &event); err != nil {
		return fmt.Errorf("an event cannot be read: %w", err)
	}
	if delete(u, event.Data.Request); event.Kind == protocol.KindRequestReceived {
		u[event.Seq] = true
	}
	return nil
}

func (u unanswered) String() string {
	var b strings.Builder
	for _, seq := range slices.Sorted(maps.Keys(u)) {
		fmt.Fprintln(&b, seq)
	}
	return b.String()
}
