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

// readingEvents are the quick commands that decode a task's events, and usualKinds those that most tasks have.
var (
	readingEvents = []string{"show", "why"}
	usualKinds    = []protocol.Kind{
		protocol.KindRequestReceived, protocol.KindTaskCreated, protocol.KindDecisionRecorded,
		protocol.KindCallRequested, protocol.KindCallStarted, protocol.KindContextCompiled, protocol.KindCallCompleted,
		protocol.KindChangeObserved, protocol.KindScopeResolved, protocol.KindCheckRequested, protocol.KindCheckCompleted,
		protocol.KindApprovalRecorded, protocol.KindTaskAccepted, protocol.KindActionRequested, protocol.KindActionAuthorized,
		protocol.KindActionStarted, protocol.KindActionCompleted, protocol.KindTaskCompleted,
	}
)

func init() {
	// A sandbox's supervisor is this program too. It names no command, and nor does --help.
	namesCommand := len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-")
	if namesCommand && runtime.GOMAXPROCS(0) > 1 {
		go buildTables(os.Args[1])
	}
}

func buildTables(command string) {
	ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	learnFields(new(protocol.Result))
	if slices.Contains(readingEvents, command) {
		learnFields(new(protocol.Event))
		for _, kind := range usualKinds {
			learnFields(protocol.NewData(kind))
		}
	}
}

func learnFields(of any) {
	_ = json.Unmarshal([]byte("{}"), of) // which cannot fail
}
