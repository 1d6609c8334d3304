// Package failure turns any error of a command into a refusal, the command to type next, and an exit code.
package failure

import (
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Invalid reports input that cannot be used. The field may be empty.
func Invalid(field, format string, args ...any) error {
	return &protocol.Invalid{Field: field, Message: fmt.Sprintf(format, args...)}
}

// Misused makes an error from the parser of the command line the caller's fault.
func Misused(err error) error {
	if _, ok := errors.AsType[*protocol.Invalid](err); ok {
		return err
	}
	return Invalid("", "%v", err)
}

// advised is an error with the command to type next.
type advised struct {
	error
	next string
}

func (e advised) Unwrap() error { return e.error }

// WithNext names the command to type after err, unless err is nil or names one already.
func WithNext(err error, next string) error {
	if _, named := errors.AsType[advised](err); err == nil || named {
		return err
	}
	return advised{err, next}
}

// ReplaceNext names another command to type after err, if err names one.
func ReplaceNext(err error, next string) error {
	if advice, named := errors.AsType[advised](err); named {
		return advised{advice.error, next}
	}
	return err
}

// RefusedFor reports whether Tenon refused a request for this reason.
func RefusedFor(err error, reason protocol.Reason) bool {
	refusal, ok := errors.AsType[*protocol.Refusal](err)
	return ok && refusal.Reason == reason
}
