package stack

import (
	"github.com/tenon-runtime/tenon/services/effect-svc/effect"
	"github.com/tenon-runtime/tenon/services/verifier-svc/verifier"
	"github.com/tenon-runtime/tenon/shared/service"
	"github.com/tenon-runtime/tenon/shared/work"
)

func services() map[work.Service]service.Run {
	return map[work.Service]service.Run{
		work.Effect:   effect.Run,
		work.Verifier: verifier.Run,
	}
}
