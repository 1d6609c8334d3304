//go:build !crashpoints

package crash

// At marks a point between two durable steps. In this build it does nothing.
func At(string) {}

// Fails reports whether the named step should pretend to fail. In this build it never should.
func Fails(string) bool { return false }

// Armed reports whether the process may be killed at the named point. In this build it never is.
func Armed(string) bool { return false }
