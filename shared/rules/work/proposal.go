package work

import (
	"bytes"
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

// UnmarshalJSON gives Data the type that belongs to Kind. It reads only what [Append] writes, where the kind comes
// first, since to look for that would take two more passes over every event.
func (p *Proposal) UnmarshalJSON(encoded []byte) error {
	kind, data, _ := bytes.Cut(bytes.TrimPrefix(encoded, []byte(`{"kind":"`)), []byte(`","data":`))
	p.Kind = protocol.Kind(kind)
	if p.Data = protocol.NewData(p.Kind); p.Data == nil {
		return fmt.Errorf("unknown kind %.80q", kind)
	}
	return json.Unmarshal(bytes.TrimSuffix(data, []byte("}")), p.Data)
}

// Attach makes blob part of what is proposed with data, and returns the hash by which data can cite it.
func Attach(data protocol.Data, blob []byte) protocol.Hash {
	data.Common().Inline = append(data.Common().Inline, append([]byte{}, blob...))
	return protocol.HashOf(blob)
}
