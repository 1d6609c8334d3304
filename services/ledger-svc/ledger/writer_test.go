package ledger

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/index"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
)

func TestOnlyWhatIsAwaitedGetsASyncAtOnce(t *testing.T) {
	for awaited, want := range map[bool]time.Duration{true: 0, false: linger} {
		synctest.Test(t, func(t *testing.T) {
			w, began := newWriter(nil, index.Mark{}), time.Now()
			w.add([]state.Line{{Bytes: []byte("{}")}}, []func(){func() {}}, awaited)
			<-w.wake
			if waited := time.Since(began); waited != want {
				t.Errorf("with awaited %t the commit began after %s, not %s", awaited, waited, want)
			}
			if b := w.take(); len(b.lines) != 1 || len(b.thens) != 1 {
				t.Errorf("the commit has %d lines and %d things to do after it", len(b.lines), len(b.thens))
			}
		})
	}
}
