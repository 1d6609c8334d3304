package cli

import (
	"runtime"
	"runtime/debug"
)

// lateFirstPercent moves Go's first collection from a heap of 4 MB to one of 16.
const lateFirstPercent = 400

// putOffFirstCollection lets most commands end with no collection, which would take a tenth of their time.
func putOffFirstCollection() {
	runtime.AddCleanup(new(*int), collectAsUsual, debug.SetGCPercent(lateFirstPercent))
}

// collectAsUsual puts the usual setting back, unless the command has chosen its own.
func collectAsUsual(usual int) {
	if chosen := debug.SetGCPercent(usual); chosen != lateFirstPercent {
		debug.SetGCPercent(chosen)
	}
}
