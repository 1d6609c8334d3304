package worker

import (
	"os"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestAFillIsDueOnlyWhereItIsRepaid(t *testing.T) {
	const old, now protocol.Hash = "old", "now"
	filled := history{Wanted: true, State: old, Bytes: worthRefilling}
	moving := filled
	for i := range maxStaleUses {
		moving = moving.used(protocol.HashOf([]byte{byte(i)}))
	}
	for name, c := range map[string]struct {
		history
		due bool
	}{
		"no command has used a cache":       {history{}, false},
		"one has":                           {history{}.used(now), true},
		"it was filled on this state":       {history{Wanted: true, State: now, Partial: true}.used(now), false},
		"the workspace has just moved":      {filled.used("between"), false},
		"the workspace has come to rest":    {filled.used(now), true},
		"the workspace keeps moving":        {moving, true},
		"the cache holds next to nothing":   {history{Wanted: true, State: old}.used(now), false},
		"the only fill stopped at an error": {history{Wanted: true, State: old, Partial: true}, true},
	} {
		if c.history.due(now) != c.due {
			t.Errorf("%s: want due = %t", name, c.due)
		}
	}
}

func TestAnEarlierReleasesCachesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/caches/0123456789ab-owner-check/cargo/config.toml", "runner = 'true'")
	h, err := open(service.Env{Dir: dir, Log: quiet}, 1)
	must(t, err)
	h.caches.sweeps.Wait()
	if _, err := os.Stat(dir + "/caches"); !os.IsNotExist(err) {
		t.Errorf("they are still there: %v", err)
	}
}
