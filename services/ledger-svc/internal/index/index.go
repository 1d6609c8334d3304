// Package index is the ledger's state on disk, in a bbolt file. It is disposable: all of it follows from the stream,
// and it only spares a restart from reading that again.
package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/segmentio/encoding/json"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/checkpoint"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// format is raised whenever a stored record changes its shape. An index of another format is rebuilt.
const format = 11

// The buckets. Numbers are big-endian, so that they sort.
var (
	meta       = []byte("meta")       // "mark" and "registry"
	directives = []byte("directives") // id → directive
	tasks      = []byte("tasks")      // seq of task.created → task
	openTasks  = []byte("open")       // seq of task.created → nothing
	stranded   = []byte("stranded")   // seq of task.created → nothing
	settled    = []byte("settled")    // seq of a deed that left a task at its end → seq of task.created
	ids        = []byte("ids")        // task id → seq of task.created
	keys       = []byte("keys")       // actor, NUL, key → task id
	commits    = []byte("commits")    // seq of a commit's first event → commit number
	inline     = []byte("inline")     // start of a blob's hash, seq of the event that it rides in → nothing
	arrivals   = []byte("arrivals")   // number of a recent save → the keys that it has for inline
	tallies    = []byte("tallies")    // span, start, hash of the kind → cell
	notices    = []byte("notices")    // seq → notice
)

// ErrDamaged means that the file must be removed and rebuilt.
var ErrDamaged = errors.New("the index is damaged")

// ErrOtherFormat means that another release wrote the file. It too must be removed and rebuilt.
var ErrOtherFormat = errors.New("the index is in another release's format")

// Mark is how far the index has come.
type Mark struct {
	Format   int                 `json:"format"`
	Commit   uint64              `json:"commit"`
	Frontier checkpoint.Frontier `json:"frontier"`
	Summary  state.Summary       `json:"summary"`
}

// Index is safe for concurrent use.
type Index struct {
	db *bolt.DB
	// failure is the first error of a read.
	failure atomic.Pointer[error]
}

// Open opens the index at path, or makes an empty one.
func Open(path string) (*Index, error) {
	x := &Index{}
	err := guard(func() (err error) {
		// The generous mapping keeps a growing file from making writers wait for readers.
		x.db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType, InitialMmapSize: 1 << 30})
		return err
	})
	if _, system := errors.AsType[*os.PathError](err); errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("another ledger-svc is using %s; run only one", path)
	} else if err != nil && !system {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return x, err
}

// Close closes the file.
func (x *Index) Close() error { return x.db.Close() }

// Err returns the first failure of a read, on any goroutine. The ledger then stops, so that the file can be rebuilt.
func (x *Index) Err() error {
	if err := x.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// guard turns the panics and faults with which bbolt meets a damaged file into an error.
func guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return f()
}

// view reads the index, unless it is still empty.
func (x *Index) view(read func(*bolt.Tx) error) error {
	err := guard(func() error {
		return x.db.View(func(tx *bolt.Tx) error {
			if tx.Bucket(meta) == nil {
				return nil
			}
			return read(tx)
		})
	})
	if err != nil {
		x.failure.CompareAndSwap(nil, &err)
	}
	return err
}

func number[T protocol.Seq | uint64](n T) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(n))
}

func keyOf(k state.Key) []byte { return []byte(k.Actor + "\x00" + k.Key) }

func put(b *bolt.Bucket, key []byte, v any) error {
	data, err := work.Encode(v)
	if err != nil {
		return err
	}
	return putBytes(b, key, data)
}

// putBytes stores a value with a checksum of it and its key, which bbolt does not keep.
func putBytes(b *bolt.Bucket, key, data []byte) error {
	return b.Put(key, binary.BigEndian.AppendUint32(data, sum(key, data)))
}

func sum(key, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, data)
}

// get leaves v alone if there is no such key. A miss that damage causes would let a key run twice, and a search that
// was misled ends beside the damage, so the records on both sides of a miss must be sound.
func get(b *bolt.Bucket, key []byte, v any) error {
	c := b.Cursor()
	next, value := c.Seek(key)
	if bytes.Equal(next, key) {
		return decode(key, value, v)
	}
	step := c.Last
	if next != nil {
		if step = c.Prev; bytes.Compare(next, key) < 0 || !intact(next, value) {
			return errChecksum
		}
	}
	if previous, value := step(); previous != nil && (bytes.Compare(previous, key) >= 0 || !intact(previous, value)) {
		return errChecksum
	}
	return nil
}

var errChecksum = fmt.Errorf("%w: a record does not match its checksum", ErrDamaged)

func intact(key, value []byte) bool {
	end := len(value) - crc32.Size
	return end >= 0 && sum(key, value[:end]) == binary.BigEndian.Uint32(value[end:])
}

func decode(key, value []byte, v any) error {
	if !intact(key, value) || json.Unmarshal(value[:len(value)-crc32.Size], v) != nil {
		return errChecksum
	}
	return nil
}
