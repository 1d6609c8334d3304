// Package headstart builds, on a second core, two tables that a command would otherwise wait for when it connects:
// Ed25519's multiples of its base point, and encoding/json's fields of a result. Import it for that effect.
//
// The first core spends that time on the libraries' own initialisation. Go begins that with the packages that import
// least, so keep these imports few.
package headstart

import (
	"crypto/ed25519"
	"encoding/json"
	"os"
	"runtime"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func init() {
	// A sandbox's supervisor is this program too. It names no command, and nor does --help.
	namesCommand := len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-")
	if namesCommand && runtime.GOMAXPROCS(0) > 1 {
		go buildTables()
	}
}

func buildTables() {
	ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	_ = json.Unmarshal([]byte("{}"), new(protocol.Result)) // which cannot fail
}
