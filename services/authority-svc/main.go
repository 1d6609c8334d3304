// Command authority-svc resolves grants from the recorded directives.
package main

import (
	"github.com/tenon-runtime/tenon/services/authority-svc/authority"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func main() {
	service.Main(work.Authority, authority.Run)
}
