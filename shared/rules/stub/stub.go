// Package stub makes and reads the lines that stand in for erased events. It is not API.
//
// A stub is its event less the texts and the blobs, with the two hashes of the line that it replaces. Evolution: an
// erasure is pinned before it is carried out, perhaps by a later release, so [Of] must keep giving the same bytes for
// the same line. Only a member that no earlier event can have may be added to texts.
package stub

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A line's header holds only numbers and names, so the first of these is the member itself.
var (
	dataMember = []byte(`,"data":`)
	stubMember = []byte(`,"erased":{"line":"`)
	leafMember = []byte(`","leaf":"`)
)

// Is reports whether a line is a stub.
func Is(line []byte) bool {
	_, _, is := carried(line)
	return is
}

// Sum returns the hash of a line that the next one has as prev. For a stub, that is the erased line's.
func Sum(line []byte) [sha256.Size]byte {
	if sum, _, is := carried(line); is {
		return sum
	}
	return sha256.Sum256(line)
}

// Leaf returns the hash of a line in the checkpoint's tree. For a stub, that is the erased line's.
func Leaf(line []byte) tlog.Hash {
	if _, leaf, is := carried(line); is {
		return leaf
	}
	return tlog.RecordHash(line)
}

func carried(line []byte) (sum, leaf [sha256.Size]byte, is bool) {
	// Every line is asked this, and one byte is far quicker to find than a member.
	firstObject := bytes.IndexByte(line[min(1, len(line)):], '{') + 1
	if bytes.HasSuffix(line[:firstObject], dataMember) {
		return sum, leaf, false
	}
	header, _, _ := bytes.Cut(line, dataMember)
	_, hashes, found := bytes.Cut(header, stubMember)
	if !found {
		return sum, leaf, false
	}
	first, second, _ := bytes.Cut(bytes.TrimSuffix(hashes, []byte(`"}`)), leafMember)
	is = unhex(&sum, first) && unhex(&leaf, second)
	return sum, leaf, is
}

func unhex(into *[sha256.Size]byte, digits []byte) bool {
	if len(digits) != 2*len(into) {
		return false
	}
	_, err := hex.Decode(into[:], digits)
	return err == nil
}

// TaskOf returns the task that a line is about, without decoding it.
func TaskOf(line []byte) protocol.TaskID {
	_, rest, _ := bytes.Cut(line, []byte(`,"task":"`))
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	return protocol.TaskID(id)
}

// Of returns the stub of a line that is none yet.
func Of(line []byte) ([]byte, error) {
	header, data, err := open(line)
	if err != nil {
		return nil, err
	}
	delete(data, "inline")
	eachText(header, data, func(object map[string]any, name string) {
		if _, isList := object[name].([]any); isList {
			object[name] = []string{protocol.ErasedText}
		} else {
			object[name] = protocol.ErasedText
		}
	})
	rest, err := json.Marshal(data)
	leaf := tlog.RecordHash(line)
	return fmt.Appendf(nil, `%s%s%x%s%x"}%s%s}`, header, stubMember, sha256.Sum256(line), leafMember, leaf[:], dataMember, rest), err
}

// open splits a line into its header, as it was written, and its data.
func open(line []byte) (header []byte, data map[string]any, err error) {
	header, rest, found := bytes.Cut(line, dataMember)
	if !found {
		return nil, nil, errors.New("the line has no data")
	}
	decoder := json.NewDecoder(bytes.NewReader(rest))
	decoder.UseNumber()
	err = decoder.Decode(&data)
	return header, data, err
}

// Pin is a hash of a task's stubs, in their order. The zero Pin is that of none.
type Pin struct {
	Stubs int           `json:"stubs"`
	Hash  protocol.Hash `json:"hash"`
}

// With returns the pin after one more stub.
func (p Pin) With(stub []byte) Pin {
	return Pin{p.Stubs + 1, protocol.HashOf(append([]byte(p.Hash), stub...))}
}

// Erasable reports whether an event about a task may become a stub. Those that record an erasure or a drop stay whole.
func Erasable(kind protocol.Kind, data protocol.Data) bool {
	if r, ok := data.(*protocol.RequestReceived); ok {
		return r.Verb != protocol.VerbTaskErase
	}
	return kind != protocol.KindTaskErased && kind != protocol.KindErasureFinished && kind != protocol.KindTaskDropped
}
