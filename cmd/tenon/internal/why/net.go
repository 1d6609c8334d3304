package why

import (
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// ofTraffic names the hosts that a command asked its proxy for.
func ofTraffic(data protocol.Data) []statement {
	of := func(what string, seq protocol.Seq, t protocol.Traffic) []statement {
		lines := display.Traffic(t)
		if len(lines) == 0 {
			return nil
		}
		return say(Observed, "the network of %s %s: %s", what, ref(seq), strings.Join(lines, "; "))
	}
	switch d := data.(type) {
	case *protocol.CallCompleted:
		return of("call", d.Call, d.Net)
	case *protocol.CheckCompleted:
		return of("check", d.Check, d.Net)
	case *protocol.ActionCompleted:
		return of("action", d.Action, d.Net)
	}
	return nil
}
