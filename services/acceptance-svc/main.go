// Command acceptance-svc decides whether a task is accepted.
package main

import (
	"github.com/tenon-runtime/tenon/services/acceptance-svc/acceptance"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func main() {
	service.Main(work.Acceptance, acceptance.Run)
}
