package patch

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // git names blobs by SHA-1
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"slices"
	"strconv"
	"strings"
)

// A binaryHunk is the forward half of a "GIT binary patch".
type binaryHunk struct {
	delta    bool
	size     int // when inflated
	deflated []byte
}

const (
	base85      = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	lineLengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" // 1 to 52 bytes
	damaged     = "the binary data is damaged; make the patch again with git diff --binary"
)

func (p *parser) binary(s *section) error {
	p.at++
	kind, digits, _ := strings.Cut(p.header(p.at), " ")
	size, err := strconv.Atoi(digits)
	if err != nil || size < 0 || kind != "literal" && kind != "delta" {
		return p.errorf(damaged)
	}
	s.binary = &binaryHunk{delta: kind == "delta", size: size}
	for p.at++; p.header(p.at) != "" && !isFence(p.line(p.at)); p.at++ {
		var ok bool
		if s.binary.deflated, ok = decodeLine(s.binary.deflated, p.header(p.at)); !ok {
			return p.errorf(damaged)
		}
	}
	return nil
}

func decodeLine(out []byte, line string) ([]byte, bool) {
	n, start := strings.IndexByte(lineLengths, line[0])+1, len(out)
	if n == 0 || len(line)-1 != (n+3)/4*5 {
		return nil, false
	}
	for i := 1; i < len(line); i += 5 {
		var word uint32
		for _, c := range []byte(line[i : i+5]) {
			digit := strings.IndexByte(base85, c)
			if digit < 0 {
				return nil, false
			}
			word = word*85 + uint32(digit)
		}
		out = binary.BigEndian.AppendUint32(out, word)
	}
	return out[:start+n], true
}

// applyBinary returns the new content, of at most limit bytes. Binary data has
// no context, so the ids on the "index" line stand in for it.
func (s *section) applyBinary(old []byte, exists bool, limit int) ([]byte, error) {
	if exists && !isBlob(s.oldID, old) {
		return nil, &Error{Cause: "the file is not the one that this binary patch was made from; make the patch again with git diff --binary"}
	}
	if s.binary.size > limit {
		return nil, errTooLarge()
	}
	r, err := zlib.NewReader(bytes.NewReader(s.binary.deflated))
	if err != nil {
		return nil, &Error{Cause: damaged}
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(s.binary.size)+1))
	if err != nil || len(data) != s.binary.size {
		return nil, &Error{Cause: damaged}
	}
	if s.binary.delta {
		if data, err = applyDelta(old, data, limit); err != nil {
			return nil, err
		}
	}
	if !s.deleted && !isBlob(s.newID, data) {
		return nil, &Error{Cause: damaged}
	}
	return data, nil
}

// applyDelta runs git's pack delta: two sizes, then copy and insert instructions.
func applyDelta(old, delta []byte, limit int) ([]byte, error) {
	r := bytes.NewBuffer(delta)
	oldSize, errOld := binary.ReadUvarint(r)
	size, errNew := binary.ReadUvarint(r)
	if errOld != nil || errNew != nil || oldSize != uint64(len(old)) {
		return nil, &Error{Cause: damaged}
	}
	if size > uint64(limit) {
		return nil, errTooLarge()
	}
	var out []byte
	for r.Len() > 0 {
		piece := deltaPiece(r, old)
		if len(piece) == 0 || uint64(len(out)+len(piece)) > size {
			return nil, &Error{Cause: damaged}
		}
		out = append(out, piece...)
	}
	return out, nil
}

// deltaPiece returns the bytes that the next instruction gives, or none if it is invalid.
func deltaPiece(r *bytes.Buffer, old []byte) []byte {
	op := r.Next(1)[0]
	if op < 0x80 {
		return r.Next(int(op))
	}
	var fields [8]byte // four bytes of offset, three of length
	for i := range 7 {
		if op&(1<<i) != 0 && copy(fields[i:], r.Next(1)) == 0 {
			return nil
		}
	}
	start, n := uint64(binary.LittleEndian.Uint32(fields[:])), uint64(binary.LittleEndian.Uint32(fields[4:]))
	if n == 0 {
		n = 0x10000
	}
	if start+n > uint64(len(old)) {
		return nil
	}
	return old[start : start+n]
}

func isBlob(id string, data []byte) bool {
	if len(id) == 2*sha256.Size {
		return id == blobID(sha256.New(), data)
	}
	return id == fileID(&File{Data: data})
}

// fileID returns git's name for f's content, or zeros for no file.
func fileID(f *File) string {
	if f == nil {
		return strings.Repeat("0", 2*sha1.Size)
	}
	return blobID(sha1.New(), f.Data) //nolint:gosec // git names blobs by SHA-1
}

func blobID(h hash.Hash, data []byte) string {
	h.Write(fmt.Appendf(nil, "blob %d\x00", len(data)))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

func writeLiteral(out *bytes.Buffer, data []byte) {
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, _ = w.Write(data) // a Buffer takes every write
	_ = w.Close()
	fmt.Fprintf(out, "literal %d\n", len(data))
	for line := range slices.Chunk(deflated.Bytes(), len(lineLengths)) {
		out.WriteByte(lineLengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			var digits [5]byte
			for i, word := 4, binary.BigEndian.Uint32(padded[:]); i >= 0; i, word = i-1, word/85 {
				digits[i] = base85[word%85]
			}
			out.Write(digits[:])
		}
		out.WriteByte('\n')
	}
	out.WriteByte('\n')
}
