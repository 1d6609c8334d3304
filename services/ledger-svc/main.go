// Command ledger-svc is the only writer of Tenon's record.
package main

import (
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger"
	"github.com/tenon-runtime/tenon/shared/service"
	"github.com/tenon-runtime/tenon/shared/work"
)

func main() {
	service.Main(work.Ledger, ledger.Run)
}
