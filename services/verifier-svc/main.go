// Command verifier-svc runs checks on the state that they name.
package main

import (
	"github.com/tenon-runtime/tenon/services/verifier-svc/verifier"
	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func main() {
	sandbox.Init()
	service.Main(work.Verifier, verifier.Run)
}
