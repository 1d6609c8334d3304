package index

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Hashes fall anywhere in a bucket, so to file those of a save at once would rewrite a page for nearly each. They wait
// in arrivals instead. Each save files the waiting ones of one shelf, which is a range of hashes, and so a few pages.
const shelves = 32

// An entry is the start of a blob's hash, in hex, and then the seq of the event that it rides in.
const (
	prefixBytes = 12
	entryBytes  = prefixBytes + 8
)

func inlinePrefix(h protocol.Hash) []byte { return []byte(h.Short()) }

func shelfOf(entry []byte) uint64 {
	var first [1]byte
	_, _ = hex.Decode(first[:], entry[:2]) // the index wrote it
	return uint64(first[0]) * shelves / 256
}

func saveInline(tx *bolt.Tx, list []Commit) error {
	var entries []byte
	for _, c := range list {
		for hash, seq := range c.Inline {
			entries = binary.BigEndian.AppendUint64(append(entries, hash.Short()...), uint64(seq))
		}
	}
	waiting, filed := tx.Bucket(arrivals), tx.Bucket(inline)
	save, err := waiting.NextSequence()
	if err != nil {
		return err
	}
	errs := []error{putBytes(waiting, number(save), entries)}
	err = eachArrival(tx, func(entries []byte) {
		for entry := range slices.Chunk(entries, entryBytes) {
			if shelfOf(entry) == save%shelves {
				errs = append(errs, filed.Put(entry, []byte{}))
			}
		}
	})
	if save >= shelves {
		errs = append(errs, waiting.Delete(number(save-shelves+1))) // each of its shelves has had its turn
	}
	return errors.Join(append(errs, err)...)
}

func eachArrival(tx *bolt.Tx, each func(entries []byte)) error {
	return tx.Bucket(arrivals).ForEach(func(key, value []byte) error {
		if !intact(key, value) {
			return errChecksum
		}
		each(value[:len(value)-crc32.Size])
		return nil
	})
}

// Carrying returns events that probably carry a blob. The index keeps only the start of its hash.
func (x *Index) Carrying(h protocol.Hash) (found []protocol.Seq, err error) {
	prefix := inlinePrefix(h)
	add := func(entry []byte) {
		seq := protocol.Seq(binary.BigEndian.Uint64(entry[prefixBytes:]))
		if len(found) < maxMatches && !slices.Contains(found, seq) {
			found = append(found, seq)
		}
	}
	// One transaction, since a save moves entries from the second bucket to the first.
	err = x.view(func(tx *bolt.Tx) error {
		eachPrefixed(tx.Bucket(inline), prefix, add)
		return eachArrival(tx, func(entries []byte) {
			for entry := range slices.Chunk(entries, entryBytes) {
				if bytes.HasPrefix(entry, prefix) {
					add(entry)
				}
			}
		})
	})
	return found, err
}
