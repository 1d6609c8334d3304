package protocol

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const hashPrefix = "sha256:"

// Hash names bytes or a workspace state, as "sha256:" and 64 lower-case hex digits. The empty Hash names nothing.
type Hash string

// HashOf returns the Hash of data.
func HashOf(data []byte) Hash { return HashFromSum(sha256.Sum256(data)) }

// HashFromSum returns the Hash that stands for a SHA-256 sum.
func HashFromSum(sum [sha256.Size]byte) Hash {
	text := append(make([]byte, 0, len(hashPrefix)+2*sha256.Size), hashPrefix...)
	return Hash(hex.AppendEncode(text, sum[:]))
}

// Hex returns the digits alone, which is how a blob is named in an export.
func (h Hash) Hex() string { return strings.TrimPrefix(string(h), hashPrefix) }

// Short returns the first digits, for people to read.
func (h Hash) Short() string { return h.Hex()[:min(12, len(h.Hex()))] }

// Valid reports whether h is well formed.
func (h Hash) Valid() bool {
	digits, ok := strings.CutPrefix(string(h), hashPrefix)
	return ok && len(digits) == 2*sha256.Size && strings.Trim(digits, "0123456789abcdef") == ""
}
