package client

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Event is an event with its line in the ledger, byte for byte.
type Event struct {
	protocol.Event
	Line []byte `json:"-"`
}

// Events yields the events after a position, up to the end of the ledger: one task's, or with no task all of them,
// which only the operator may read. An error ends the sequence.
func (c *Client) Events(ctx context.Context, task protocol.TaskID, after protocol.Seq) iter.Seq2[Event, error] {
	return c.events(ctx, protocol.LogRequest{Task: task, After: after, Limit: protocol.MaxPage})
}

// Follow is like [Client.Events], but goes on to yield new events until ctx ends.
func (c *Client) Follow(ctx context.Context, task protocol.TaskID, after protocol.Seq) iter.Seq2[Event, error] {
	return c.events(ctx, protocol.LogRequest{Task: task, After: after, Limit: protocol.MaxPage, Wait: true})
}

func (c *Client) events(ctx context.Context, first protocol.LogRequest) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for request := first; ; {
			page, err := ask[protocol.Log](ctx, c, protocol.VerbLogRead, request)
			if err != nil {
				yield(Event{}, err)
				return
			}
			for _, line := range page.Events {
				event := Event{Line: line}
				if err := json.Unmarshal(line, &event.Event); err != nil {
					yield(Event{}, fmt.Errorf("reading the event after %d: %w", request.After, err))
					return
				}
				if !yield(event, nil) {
					return
				}
				request.After = event.Seq
			}
			if !request.Wait && (page.End || len(page.Events) == 0 || request.After >= page.Head) {
				return
			}
		}
	}
}

// Output yields what a task's agent and checks print, as it comes, until the task is no longer running. Live output
// may have gaps; the record keeps its own copy, which a result names by hash. The bytes are untrusted, and may hold
// codes that steer a terminal. An error ends the sequence.
func (c *Client) Output(ctx context.Context, task protocol.TaskID) iter.Seq2[protocol.Chunk, error] {
	return func(yield func(protocol.Chunk, error) bool) {
		for request := (protocol.OutputRequest{Task: task}); ; {
			page, err := ask[protocol.Output](ctx, c, protocol.VerbTaskOutput, request)
			if err != nil {
				yield(protocol.Chunk{}, err)
				return
			}
			for _, chunk := range page.Chunks {
				if !yield(chunk, nil) {
					return
				}
			}
			if page.Settled && len(page.Chunks) == 0 {
				return
			}
			request.After = page.After
		}
	}
}

// maxBlob is the size of the largest blob, and so the most room that is set aside on a server's word.
const maxBlob = 256 << 20

// Blob returns the bytes that hash names, once it has confirmed that they have that hash. Anyone but the operator
// must name a task that cites them.
func (c *Client) Blob(ctx context.Context, task protocol.TaskID, hash protocol.Hash) ([]byte, error) {
	var data []byte
	for {
		request := protocol.BlobRequest{Hash: hash, Task: task, Offset: int64(len(data))}
		part, err := ask[protocol.Blob](ctx, c, protocol.VerbBlobGet, request)
		if err != nil {
			return nil, err
		}
		if data == nil {
			data = make([]byte, 0, min(max(part.Size, 0), maxBlob))
		}
		data = append(data, part.Data...)
		if len(part.Data) == 0 || int64(len(data)) >= part.Size {
			break
		}
	}
	if got := protocol.HashOf(data); got != hash {
		return nil, fmt.Errorf("blob %s is damaged: its bytes have the hash %s", hash, got)
	}
	return data, nil
}
