// Command verifier-svc runs checks on the state that they name.
package main

import (
	"github.com/tenon-runtime/tenon/services/verifier-svc/verifier"
	"github.com/tenon-runtime/tenon/shared/sandbox"
	"github.com/tenon-runtime/tenon/shared/service"
	"github.com/tenon-runtime/tenon/shared/work"
)

func main() {
	sandbox.Init()
	service.Main(work.Verifier, verifier.Run)
}
