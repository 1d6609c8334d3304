// Command ledger-svc is the only writer of Tenon's record.
package main

import (
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func main() {
	service.Main(work.Ledger, ledger.Run)
}
