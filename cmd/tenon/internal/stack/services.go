package stack

import (
	"github.com/tenon-runtime/tenon/services/acceptance-svc/acceptance"
	"github.com/tenon-runtime/tenon/services/authority-svc/authority"
	"github.com/tenon-runtime/tenon/services/effect-svc/effect"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger"
	"github.com/tenon-runtime/tenon/services/scheduler-svc/scheduler"
	"github.com/tenon-runtime/tenon/services/verifier-svc/verifier"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func services() map[work.Service]service.Run {
	return map[work.Service]service.Run{
		work.Ledger:     ledger.Run,
		work.Authority:  authority.Run,
		work.Scheduler:  scheduler.Run,
		work.Effect:     effect.Run,
		work.Verifier:   verifier.Run,
		work.Acceptance: acceptance.Run,
	}
}
