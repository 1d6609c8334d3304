package protocol

import (
	"fmt"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

// ApprovalMessage returns the bytes that an approver signs: a DSSE pre-authentication encoding of task and change.
// The encoding keeps such a signature from ever passing for one that the same key made to sign in to NATS.
func ApprovalMessage(task TaskID, change Hash) []byte {
	return dsse.PAE("application/vnd.tenon.approval.v1+json", fmt.Appendf(nil, `{"task":%q,"change":%q}`, task, change))
}
