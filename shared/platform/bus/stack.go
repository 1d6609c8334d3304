package bus

import "runtime"

// growStack gives a new goroutine at once the stack that it will need. Left alone, Go doubles the stack several times,
// and each time moves every frame on it.
func growStack() { reserveFrame(false) }

// reserveFrame needs room for its frame whether or not it spends the time to clear that.
//
//go:noinline
func reserveFrame(use bool) {
	if use {
		var frame [12 << 10]byte
		runtime.KeepAlive(&frame)
	}
}
