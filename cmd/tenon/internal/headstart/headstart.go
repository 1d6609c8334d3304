// Package headstart builds, on a second core, the tables that a command would otherwise wait for once it runs: Ed25519's
// multiples of its base point, and encoding/json's fields of the replies. Import it for that effect.
//
// The first core spends that time on the libraries' own initialisation. Go begins that with the packages that import
// least, so keep these imports few.
package headstart

import (
	"crypto/ed25519"
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// usualKinds are the events that most tasks have, which show and why decode.
var usualKinds = []protocol.Kind{
	protocol.KindRequestReceived, protocol.KindTaskCreated, protocol.KindDecisionRecorded,
	protocol.KindCallRequested, protocol.KindCallStarted, protocol.KindContextCompiled, protocol.KindCallCompleted,
	protocol.KindChangeObserved, protocol.KindScopeResolved, protocol.KindCheckRequested, protocol.KindCheckCompleted,
	protocol.KindApprovalRecorded, protocol.KindTaskAccepted, protocol.KindActionRequested, protocol.KindActionAuthorized,
	protocol.KindActionStarted, protocol.KindActionCompleted, protocol.KindTaskCompleted,
}

// The command line is only glanced at, since a wrong guess only keeps the second core busy for a moment.
func init() {
	// A sandbox's supervisor is this program too. It has no word that could be a command, and nor has --help.
	hasCommand := slices.ContainsFunc(os.Args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if hasCommand && runtime.GOMAXPROCS(0) > 1 {
		go buildTables(os.Args[1:])
	}
}

func buildTables(args []string) {
	ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	learnFields(new(protocol.Result))
	if slices.Contains(args, "show") || slices.Contains(args, "why") {
		learnFields(new(protocol.Event))
		for _, kind := range usualKinds {
			learnFields(protocol.NewData(kind))
		}
	}
}

func learnFields(of any) {
	_ = json.Unmarshal([]byte("{}"), of) // which cannot fail
}
