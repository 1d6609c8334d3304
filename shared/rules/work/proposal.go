package work

import (
	"fmt"

	"github.com/segmentio/encoding/json"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Bounds on the blobs that ride in one event. Any others go to the blob stream first.
const (
	MaxInlineBlob  = 4 << 10
	MaxInlineEvent = 32 << 10
)

// Proposal is an event that a service would have the ledger write. The ledger supplies its actor, time and cause.
type Proposal struct {
	Kind protocol.Kind `json:"kind"`
	Data protocol.Data `json:"data"`
}

// UnmarshalJSON gives Data the type that belongs to Kind.
func (p *Proposal) UnmarshalJSON(data []byte) error {
	var raw struct {
		Kind protocol.Kind   `json:"kind"`
		Data json.RawMessage `json:"data"`
	}
	if _, err := json.Parse(data, &raw, json.DontCopyRawMessage); err != nil {
		return err
	}
	if p.Kind, p.Data = raw.Kind, protocol.NewData(raw.Kind); p.Data == nil {
		return fmt.Errorf("unknown kind %.80q", raw.Kind)
	}
	return json.Unmarshal(raw.Data, p.Data)
}

// Attach makes blob part of what is proposed with data, and returns the hash by which data can cite it.
func Attach(data protocol.Data, blob []byte) protocol.Hash {
	data.Common().Inline = append(data.Common().Inline, append([]byte{}, blob...))
	return protocol.HashOf(blob)
}
