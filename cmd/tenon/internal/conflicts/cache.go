package conflicts

import (
	"context"
	"errors"
	"sync"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskdiff"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// maxBytes is how much one search fetches before it fetches no more.
const maxBytes = 64 << 20

var errTooMuch = errors.New("too much to compare")

// A cache fetches each blob once, however many pairs of tasks need it.
type cache struct {
	blobs taskdiff.Blobs

	mu    sync.Mutex
	known map[protocol.Hash][]byte
	bytes int
}

func newCache(blobs taskdiff.Blobs) *cache {
	return &cache{blobs: blobs, known: map[protocol.Hash][]byte{}}
}

func (c *cache) Blob(ctx context.Context, task protocol.TaskID, hash protocol.Hash) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if data, ok := c.known[hash]; ok {
		return data, nil
	}
	if c.bytes >= maxBytes {
		return nil, errTooMuch
	}
	data, err := c.blobs.Blob(ctx, task, hash)
	if err == nil {
		c.known[hash] = data
		c.bytes += len(data)
	}
	return data, err
}
