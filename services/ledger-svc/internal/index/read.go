package index

import (
	"bytes"
	"encoding/binary"

	bolt "go.etcd.io/bbolt"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// maxMatches bounds a search by the start of an id or a hash.
const maxMatches = 200

// Task implements [state.Archive].
func (x *Index) Task(id protocol.TaskID) (task *state.Task, err error) {
	err = x.view(func(tx *bolt.Tx) error {
		var created protocol.Seq
		if err := get(tx.Bucket(ids), []byte(id), &created); err != nil || created == 0 {
			return err
		}
		return decode(number(created), tx.Bucket(tasks).Get(number(created)), &task)
	})
	return task, err
}

// Key implements [state.Archive].
func (x *Index) Key(key state.Key) (id protocol.TaskID, err error) {
	err = x.view(func(tx *bolt.Tx) error { return get(tx.Bucket(keys), keyOf(key), &id) })
	return id, err
}

// Prefixed implements [state.Archive].
func (x *Index) Prefixed(prefix string) (found []protocol.TaskID, err error) {
	err = x.view(func(tx *bolt.Tx) error {
		eachPrefixed(tx.Bucket(ids), []byte(prefix), func(id []byte) { found = append(found, protocol.TaskID(id)) })
		return nil
	})
	return found, err
}

func eachPrefixed(b *bolt.Bucket, prefix []byte, each func(key []byte)) {
	c, n := b.Cursor(), 0
	for key, _ := c.Seek(prefix); bytes.HasPrefix(key, prefix) && n < maxMatches; key, _ = c.Next() {
		each(key)
		n++
	}
}

// CommitOf returns the commit that holds an event which the index has reached.
func (x *Index) CommitOf(seq protocol.Seq) (commit Commit, err error) {
	err = x.view(func(tx *bolt.Tx) error {
		key, value := before(tx.Bucket(commits).Cursor(), seq+1)
		commit.First = protocol.Seq(binary.BigEndian.Uint64(key))
		return decode(key, value, &commit.Number)
	})
	return commit, err
}

// Older calls each for the tasks created before seq, newest first, for as long as it returns true.
func (x *Index) Older(seq protocol.Seq, each func(*state.Task) bool) error {
	return x.older(tasks, seq, each)
}

// OlderStranded is [Index.Older] for the tasks that were stranded when they were saved.
func (x *Index) OlderStranded(seq protocol.Seq, each func(*state.Task) bool) error {
	return x.older(stranded, seq, each)
}

// SettledBefore is [Index.Older] for the tasks that are not open, in the order of their last deeds.
func (x *Index) SettledBefore(seq protocol.Seq, each func(*state.Task) bool) error {
	return x.view(func(tx *bolt.Tx) error {
		c := tx.Bucket(settled).Cursor()
		for key, value := before(c, seq); key != nil; key, value = c.Prev() {
			var created protocol.Seq
			if err := decode(key, value, &created); err != nil {
				return err
			}
			var t state.Task
			if err := decode(number(created), tx.Bucket(tasks).Get(number(created)), &t); err != nil {
				return err
			}
			// An undo leaves the entry of the task's first end behind.
			if current := bytes.Equal(key, number(t.Updated)); current && !each(&t) {
				return nil
			}
		}
		return nil
	})
}

func (x *Index) older(among []byte, seq protocol.Seq, each func(*state.Task) bool) error {
	return x.view(func(tx *bolt.Tx) error {
		c := tx.Bucket(among).Cursor()
		for key, _ := before(c, seq); key != nil; key, _ = c.Prev() {
			var t state.Task
			if err := decode(key, tx.Bucket(tasks).Get(key), &t); err != nil || !each(&t) {
				return err
			}
		}
		return nil
	})
}

func before(c *bolt.Cursor, seq protocol.Seq) (key, value []byte) {
	if key, _ = c.Seek(number(seq)); key == nil {
		return c.Last()
	}
	return c.Prev()
}
