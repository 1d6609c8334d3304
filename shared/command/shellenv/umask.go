package shellenv

import (
	"fmt"
	"strconv"
	"syscall"
)

// UmaskName is the variable under which a caller's umask travels with its environment.
const UmaskName = "TENON_UMASK"

// ownUmask is read before main starts, because the only way to read it is to set it.
var ownUmask = func() int {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return mask
}()

// WithUmask returns environ with this process's umask added.
func WithUmask(environ []string) []string {
	return append(environ, fmt.Sprintf("%s=%03o", UmaskName, ownUmask))
}

// ParseUmask returns the umask that the variable's value gives, or nil.
func ParseUmask(value string) *int {
	mask, err := strconv.ParseUint(value, 8, 9)
	if err != nil {
		return nil
	}
	return new(int(mask))
}
