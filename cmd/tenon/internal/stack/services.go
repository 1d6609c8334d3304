package stack

import (
	"github.com/tenon-runtime/tenon/shared/service"
	"github.com/tenon-runtime/tenon/shared/work"
)

func services() map[work.Service]service.Run {
	return map[work.Service]service.Run{}
}
