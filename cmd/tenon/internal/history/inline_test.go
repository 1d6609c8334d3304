package history

import (
	"context"
	"testing"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

type asked []protocol.Hash

func (a *asked) Blob(_ context.Context, _ protocol.TaskID, hash protocol.Hash) ([]byte, error) {
	*a = append(*a, hash)
	return []byte("stored"), nil
}

func TestOnlyABlobThatDidNotComeWithTheEventsIsAskedFor(t *testing.T) {
	observed := &protocol.ChangeObserved{Base: protocol.Base{Inline: [][]byte{[]byte("small")}}}
	var record asked
	blobs := CourseOf([]why.Event{{Says: observed}, {Says: nil}}).Blobs(&record)
	for _, want := range []string{"small", "stored"} {
		if got, err := blobs.Blob(t.Context(), "t-1", protocol.HashOf([]byte(want))); err != nil || string(got) != want {
			t.Errorf("got %q, want %q (%v)", got, want, err)
		}
	}
	if len(record) != 1 {
		t.Errorf("the record was asked for %v", record)
	}
}
