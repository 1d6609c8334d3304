// Command authority-svc resolves grants from the recorded directives.
package main

import (
	"github.com/tenon-runtime/tenon/services/authority-svc/authority"
	"github.com/tenon-runtime/tenon/shared/service"
	"github.com/tenon-runtime/tenon/shared/work"
)

func main() {
	service.Main(work.Authority, authority.Run)
}
