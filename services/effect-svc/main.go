// Command effect-svc runs agents and applies changes.
package main

import (
	"github.com/tenon-runtime/tenon/services/effect-svc/effect"
	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func main() {
	sandbox.Init()
	service.Main(work.Effect, effect.Run)
}
