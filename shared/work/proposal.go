package work

import (
	"errors"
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

// Encode returns a service message as JSON.
func Encode(v any) ([]byte, error) { return json.Append(nil, v, json.SortMapKeys) }

// Decode reads a service message. The fast decoder recurses without a limit, so the depth is checked first.
func Decode(data []byte, v any) error {
	const maxDepth = 32
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return errors.New("the message is nested too deep")
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return json.Unmarshal(data, v)
}
