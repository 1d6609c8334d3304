package history

import (
	"context"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskdiff"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (c *Course) keepInline(data protocol.Data) {
	if data == nil {
		return
	}
	for _, blob := range data.Common().Inline {
		c.inline[protocol.HashOf(blob)] = blob
	}
}

// Blobs returns a reader of blobs that asks the record only for those that did not come with the events.
func (c Course) Blobs(record taskdiff.Blobs) taskdiff.Blobs { return inlineFirst{c.inline, record} }

type inlineFirst struct {
	inline map[protocol.Hash][]byte
	record taskdiff.Blobs
}

func (b inlineFirst) Blob(ctx context.Context, task protocol.TaskID, hash protocol.Hash) ([]byte, error) {
	if blob, rode := b.inline[hash]; rode {
		return blob, nil
	}
	return b.record.Blob(ctx, task, hash)
}
