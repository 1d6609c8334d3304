// Package bus carries work from the ledger to the other services, and their answers back. It is not API.
//
// Nothing here is durable, and nothing needs to be: the ledger sends an item again until its record no longer calls
// for it. So messages are acknowledged in bulk, and whatever is waiting travels together as JSON lines.
package bus

import (
	"bytes"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// A service's plain requests to the ledger.
const (
	VerbHello   = "hello"
	VerbLoad    = "load"
	VerbOutput  = "output"
	VerbTidied  = "tidied"
	VerbBlobGet = "blob.get"
	VerbBlobPut = "blob.put"
)

// Subjects, as a service sees them.
const (
	answerSubject = "tenon.answer"
	servicePrefix = "tenon.svc."
	receiptPrefix = "tenon.receipt."
)

// Headers of the blob requests and their replies, whose bodies are plain bytes.
const (
	HeaderSize = "Tenon-Size"
	// HeaderStep is absent when the body is a whole blob. A larger blob is sent as StepPart, then StepJoin.
	HeaderStep = "Tenon-Step"
	// HeaderFault is one of the faults; the body then says more.
	HeaderFault = "Tenon-Fault"
)

// The steps of an upload.
const (
	StepPart = "part"
	StepJoin = "join"
)

// Why the ledger did not do what a service asked.
const (
	FaultMissing = "missing"
	FaultDamaged = "damaged"
	FaultRefused = "refused"
	FaultRetry   = "retry"
)

// MaxBlob is the largest blob.
const MaxBlob = 256 << 20

// MaxLine is the largest item or answer.
const MaxLine = protocol.MaxPayload - 4<<10

// batchBytes is where a batch is cut. Larger ones save nothing, and make the receiver wait.
const batchBytes = 256 << 10

// Parts describes a blob as pieces of [protocol.BlobChunk] bytes, the last of which may be shorter.
type Parts struct {
	Hash  protocol.Hash   `json:"hash"`
	Size  int64           `json:"size"`
	Parts []protocol.Hash `json:"parts"`
}

// Post publishes without waiting to hear of it. It has the crash points NAME.before and NAME.after. At NAME.lost the
// message vanishes, and at NAME.unacked it goes twice, as it does when a sender wrongly takes it for lost.
func Post(nc *nats.Conn, name, subject string, data []byte) error {
	crash.At(name + ".before")
	if crash.Fails(name + ".lost") {
		return nil
	}
	err := nc.Publish(subject, data)
	if crash.Armed(name + ".after") {
		_ = nc.FlushTimeout(time.Second)
	}
	crash.At(name + ".after")
	if crash.Fails(name + ".unacked") {
		return nc.Publish(subject, data)
	}
	return err
}

// Batch gathers lines into as few messages as is useful.
type Batch struct {
	// Send must not keep the message.
	Send func(message []byte)
	held []byte
}

// Add appends a line of at most [MaxLine] bytes.
func (b *Batch) Add(line []byte) {
	if len(b.held)+len(line) > batchBytes {
		b.Flush()
	}
	b.held = append(append(b.held, line...), '\n')
}

// Encode adds v as a line, without the copy that [Encode] and Add would make. After an error it has added nothing.
func (b *Batch) Encode(v any) error {
	all, err := work.Append(b.held, v)
	if err != nil {
		return err
	}
	line := all[len(b.held):]
	if err := fits(line); err != nil {
		return err
	}
	if len(all) > batchBytes {
		b.Add(line)
	} else {
		b.held = append(all, '\n')
	}
	return nil
}

// Flush sends what is held.
func (b *Batch) Flush() {
	if len(b.held) > 0 {
		b.Send(b.held)
	}
	if b.held = b.held[:0]; cap(b.held) > 2*batchBytes {
		b.held = nil
	}
}

// Lines decodes each line of a message. A line that cannot be read yields an error, and the rest still follow.
func Lines[T any](message []byte) iter.Seq2[*T, error] { return linesWith(message, decode[T]) }

func linesWith[T any](message []byte, read func([]byte) (*T, error)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for line := range bytes.Lines(message) {
			if !yield(safely(read, line)) {
				return
			}
		}
	}
}

func decode[T any](line []byte) (*T, error) {
	v := new(T)
	return v, work.Decode(line, v)
}

func safely[T any](read func([]byte) (*T, error), line []byte) (v *T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the decoder panicked: %v", cause)
		}
	}()
	return read(line)
}

// Encode returns v as a line for a [Batch].
func Encode(v any) ([]byte, error) {
	line, err := work.Encode(v)
	if err == nil {
		err = fits(line)
	}
	if err != nil {
		return nil, err
	}
	return line, nil
}

func fits(line []byte) error {
	if len(line) > MaxLine {
		return fmt.Errorf("the message has %d bytes and the limit is %d", len(line), MaxLine)
	}
	return nil
}
