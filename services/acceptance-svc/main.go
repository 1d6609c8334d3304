// Command acceptance-svc decides whether a task is accepted.
package main

import (
	"github.com/tenon-runtime/tenon/services/acceptance-svc/acceptance"
	"github.com/tenon-runtime/tenon/shared/service"
	"github.com/tenon-runtime/tenon/shared/work"
)

func main() {
	service.Main(work.Acceptance, acceptance.Run)
}
