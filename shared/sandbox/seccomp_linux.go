package sandbox

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const auditArch = unix.AUDIT_ARCH_X86_64

func applySeccomp(p *plan) error {
	if p.Level != protocol.ContainmentFull {
		return errors.New("no filter for this level")
	}
	return nil
}
