// Command applier applies or recovers the change between two folders, so that a test can crash it.
//
//	applier apply|recover WORKSPACE BEFORE AFTER
package main

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/apply"
	"github.com/tenon-runtime/tenon/test/treetest"
)

type fatal struct{ *log.Logger }

func (fatal) Helper() {}

func main() {
	t := fatal{log.Default()}
	c, fetch := treetest.Change(t, treetest.Read(t, os.Args[3]), treetest.Read(t, os.Args[4]))
	var applied bool
	var err error
	if os.Args[1] == "recover" {
		applied, err = apply.Recover(os.Args[2], c, fetch)
	} else {
		err = apply.Apply(os.Args[2], c, fetch)
		applied = err == nil
	}
	switch {
	case errors.As(err, new(*apply.UnknownError)):
		fmt.Print("unknown")
	case applied:
		fmt.Print("applied")
	default:
		fmt.Print("untouched")
	}
}
