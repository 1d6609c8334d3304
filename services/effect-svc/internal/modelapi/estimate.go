package modelapi

import (
	"bytes"
	"encoding/json"
	"hash/crc64"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	bytesPerToken   = 4
	outputAllowance = 1024 // agents ask for caps of 32,000 and more, and most replies are far shorter
	maxPieces       = 100_000
)

// Tokens estimates how many tokens a text of size bytes takes.
func Tokens(size int64) int64 { return (size + bytesPerToken - 1) / bytesPerToken }

// estimator guesses what a call will use. An agent sends its whole history each time, so what a call repeats of the last
// one that used a cache is taken to be cached. At the full price, a few failed attempts would use up a budget.
type estimator struct {
	mu     sync.Mutex
	model  string
	pieces map[uint64]bool // of that call's body
	share  float64         // of its input that was cached
}

func (e *estimator) estimate(call Call) protocol.Usage {
	guess := protocol.Usage{Input: Tokens(int64(len(call.Body))), Output: outputAllowance}
	if call.MaxOutput > 0 {
		guess.Output = min(call.MaxOutput, outputAllowance)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.pieces == nil || e.model != call.ModelID {
		return guess
	}
	var repeated int64
	for hash, size := range pieces(call.Body) {
		if e.pieces[hash] {
			repeated += size
		}
	}
	guess.CacheRead = int64(float64(Tokens(repeated)) * e.share)
	return guess
}

func (e *estimator) learn(call Call, used protocol.Usage) {
	cached := used.CacheRead + used.CacheWrite
	if cached == 0 {
		return
	}
	seen := map[uint64]bool{}
	for hash := range pieces(call.Body) {
		if len(seen) == maxPieces {
			break
		}
		seen[hash] = true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.model, e.pieces, e.share = call.ModelID, seen, float64(cached)/float64(used.Input)
}

// pieces cuts a body where an object ends, which parts its messages and its tools, and yields each one's hash and size.
func pieces(body []byte) iter.Seq2[uint64, int64] {
	table := crc64.MakeTable(crc64.ECMA)
	return func(yield func(uint64, int64) bool) {
		for piece := range bytes.SplitAfterSeq(body, []byte("}")) {
			if !yield(crc64.Checksum(piece, table), int64(len(piece))) {
				return
			}
		}
	}
}

// outgrown returns guess with the output that a reply with no usage holds, or nil if guess covers that. So an agent
// gains nothing by hanging up before the count.
func outgrown(guess protocol.Usage, raw []byte) *protocol.Usage {
	var size int64
	for data := range events(raw) {
		var event map[string]any
		_ = json.Unmarshal(data, &event) // what cannot be read gives the agent nothing
		// The Responses API repeats what it has streamed, in events of other types.
		if kind, _ := event["type"].(string); !strings.HasPrefix(kind, "response.") || strings.HasSuffix(kind, ".delta") {
			size += generated(event, false)
		}
	}
	if Tokens(size) <= guess.Output {
		return nil
	}
	guess.Output = Tokens(size)
	return &guess
}

// generated adds up the text that a model wrote in a piece of a reply, in any of the APIs.
func generated(value any, written bool) (size int64) {
	switch v := value.(type) {
	case string:
		if written {
			return int64(len(v))
		}
	case []any:
		for _, item := range v {
			size += generated(item, written)
		}
	case map[string]any:
		for key, item := range v {
			if key == "args" || key == "input" { // a tool's arguments, as an object
				encoded, _ := json.Marshal(item)
				size += int64(len(encoded))
				continue
			}
			size += generated(item, slices.Contains([]string{
				"text", "content", "delta", "thinking", "reasoning", "reasoning_content", "arguments", "partial_json",
			}, key))
		}
	}
	return size
}
