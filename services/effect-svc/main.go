// Command effect-svc runs agents and applies changes.
package main

import (
	"github.com/tenon-runtime/tenon/services/effect-svc/effect"
	"github.com/tenon-runtime/tenon/shared/sandbox"
	"github.com/tenon-runtime/tenon/shared/service"
	"github.com/tenon-runtime/tenon/shared/work"
)

func main() {
	sandbox.Init()
	service.Main(work.Effect, effect.Run)
}
