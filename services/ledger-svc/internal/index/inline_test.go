package index

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func blobAt(seq protocol.Seq) protocol.Hash { return protocol.HashOf(fmt.Append(nil, seq)) }

// saveBlobs saves the count events that follow last, each with a blob of its own, and returns the last of those.
func (x *Index) saveBlobs(t *testing.T, last protocol.Seq, count int) protocol.Seq {
	t.Helper()
	c := Commit{Number: uint64(last + 1), First: last + 1, Inline: map[protocol.Hash]protocol.Seq{}}
	for range count {
		last++
		c.Inline[blobAt(last)] = last
	}
	if err := x.Save(Update{Commits: []Commit{c}}); err != nil {
		t.Fatal(err)
	}
	return last
}

func TestABlobIsFoundOnceAfterEverySave(t *testing.T) {
	x := newIndex(t)
	var last protocol.Seq
	for save := range 3 * shelves {
		last = x.saveBlobs(t, last, save%5*3) // some saves have none
		for seq := protocol.Seq(1); seq <= last; seq++ {
			if found, err := x.Carrying(blobAt(seq)); err != nil || !slices.Equal(found, []protocol.Seq{seq}) {
				t.Fatalf("after save %d, the blob of event %d is in %v (%v)", save+1, seq, found, err)
			}
		}
	}
	if found, err := x.Carrying(blobAt(last + 1)); err != nil || found != nil {
		t.Errorf("a blob that no event carries is in %v (%v)", found, err)
	}
}

func TestASaveRewritesFewPagesAndLeavesFewWaiting(t *testing.T) {
	const saves, blobs = 4 * shelves, 300
	x := newIndex(t)
	var last protocol.Seq
	for range saves {
		last = x.saveBlobs(t, last, blobs)
	}
	before := x.db.Stats()
	x.saveBlobs(t, last, blobs)
	after := x.db.Stats()
	if pages := after.TxStats.GetPageCount() - before.TxStats.GetPageCount(); pages > blobs/5 {
		t.Errorf("a save of %d blobs wrote %d pages", blobs, pages)
	}
	_ = x.db.View(func(tx *bolt.Tx) error {
		if waiting := tx.Bucket(arrivals).Stats().KeyN; waiting >= shelves {
			t.Errorf("the blobs of %d saves are waiting", waiting)
		}
		return nil
	})
}

func TestDamageToWaitingBlobsIsNoMiss(t *testing.T) {
	x := newIndex(t)
	x.saveBlobs(t, 0, 1)
	err := x.db.Update(func(tx *bolt.Tx) error {
		key, value := tx.Bucket(arrivals).Cursor().First()
		return tx.Bucket(arrivals).Put(key, append([]byte("x"), value[1:]...))
	})
	if err != nil {
		t.Fatal(err)
	}
	if found, err := x.Carrying(blobAt(1)); !errors.Is(err, ErrDamaged) {
		t.Errorf("a search found %v (%v)", found, err)
	}
	if err := x.Save(Update{Commits: []Commit{{Number: 2, First: 2}}}); !errors.Is(err, ErrDamaged) {
		t.Errorf("a save gave %v", err)
	}
}
