// The conversations with a real server are tested beside their other end, in services/ledger-svc/internal/hub.
package bus_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/bus"
)

func TestAQueueIsBoundedAndGathersWhatWaits(t *testing.T) {
	batches, proceed := make(chan []int), make(chan struct{})
	q := bus.NewQueue(4, 100, func(values []int) {
		batches <- values
		<-proceed
	})
	q.Put(1, 60)
	<-batches // 1 counts until its drain returns
	if got := []bool{q.Put(2, 41), q.Put(3, 40), q.Put(4, 0), q.Put(5, 0), q.Put(6, 0)}; !slices.Equal(got, []bool{false, true, true, true, false}) {
		t.Errorf("taken: %v", got)
	}
	close(proceed)
	if got := <-batches; !slices.Equal(got, []int{3, 4, 5}) {
		t.Errorf("drained %v", got)
	}
	q.Wait()
	if !q.Put(7, 1000) {
		t.Fatal("an empty queue refused")
	}
	<-batches
}

func TestABatchNeverGrowsPastOneMessage(t *testing.T) {
	var sizes []int
	b := bus.Batch{Send: func(message []byte) { sizes = append(sizes, len(message)) }}
	for _, size := range []int{1, 2, bus.MaxLine, 3} {
		b.Add(bytes.Repeat([]byte("x"), size))
	}
	b.Flush()
	b.Flush()
	if want := []int{5, bus.MaxLine + 1, 4}; !slices.Equal(sizes, want) {
		t.Errorf("sent %v, want %v", sizes, want)
	}
}
