// Command tenon lets an AI agent change a workspace without being trusted. See docs/cli.md.
package main

import (
	"os"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/cli"
	_ "github.com/tenon-runtime/tenon/cmd/tenon/internal/headstart"
	"github.com/tenon-runtime/tenon/shared/command/sandbox"
)

func main() {
	sandbox.Init()
	os.Exit(cli.Main(os.Args[1:]))
}
