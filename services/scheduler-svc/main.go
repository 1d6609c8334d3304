// Command scheduler-svc picks each task's next operation.
package main

import (
	"github.com/tenon-runtime/tenon/services/scheduler-svc/scheduler"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func main() {
	service.Main(work.Scheduler, scheduler.Run)
}
