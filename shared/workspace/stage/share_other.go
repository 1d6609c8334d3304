//go:build !linux

package stage

import (
	"errors"
)

func cloneFile(_, _ int) error { return errors.ErrUnsupported }
