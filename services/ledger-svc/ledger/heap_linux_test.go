//go:build !race

package ledger

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

func TestTheHeapsFloorTakesLittleMemoryWhereGarbageLay(t *testing.T) {
	if os.Getenv("FRESH_HEAP") == "" {
		for range 8 { // where a heap begins is random
			again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			again.Env = []string{"FRESH_HEAP=1"}
			if output, err := again.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
		}
		return
	}
	runtime.GC() // so that the collector's own first allocations lie below the garbage
	runtime.KeepAlive(make([]byte, 4<<20))
	runtime.GC()

	before := resident(t)
	floor := heapFloor()
	if grown := resident(t) - before; grown > floorBytes/2 {
		t.Errorf("the floor took %d MB", grown>>20)
	}
	runtime.KeepAlive(floor)
}

func resident(t *testing.T) int {
	t.Helper()
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		t.Fatal(err)
	}
	var size, pages int
	if _, err := fmt.Sscan(string(statm), &size, &pages); err != nil {
		t.Fatal(err)
	}
	return pages * os.Getpagesize()
}
