package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

func gcPercent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestOnlyTheFirstCollectionIsPutOff(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(90))
	putOffFirstCollection()
	for deadline := time.Now().Add(time.Minute); gcPercent() != 90; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("the setting is still %d", gcPercent())
		}
	}
}

func TestACommandsOwnSettingOfTheCollectorStays(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	if collectAsUsual(100); gcPercent() != 10 {
		t.Errorf("the setting is now %d", gcPercent())
	}
}
