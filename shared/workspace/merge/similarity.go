package merge

import (
	"bytes"
	"fmt"
	"maps"
	"math/bits"
	"slices"
)

// Git's figures. Its hash is weak, and chunks that collide count as equal, so another would give other scores.
const (
	maxChunkBytes = 64
	chunkHashes   = 107927
)

// A chunk counts the bytes of a text that lie in lines, or in parts of long lines, with one hash.
type chunk struct{ hash, bytes uint32 }

// A scorer compares files until a budget is spent.
type scorer struct{ bytes, steps budget }

// score returns how much of the larger file the other has too, out of fullScore.
// It is 0, and nothing is read, if their sizes rule out the least score that is wanted.
func (s *scorer) score(a, b *candidate, least int64) (int, error) {
	smaller, larger := min(a.Size, b.Size), max(a.Size, b.Size)
	if a.Text == nil || b.Text == nil || smaller*fullScore < larger*least {
		return 0, nil
	}
	for _, c := range []*candidate{a, b} {
		if err := s.read(c); err != nil {
			return 0, err
		}
	}
	s.steps.spend(len(a.chunks) + len(b.chunks))
	if s.steps.spent() {
		return 0, ErrTooLarge
	}
	return int(sharedBytes(a.chunks, b.chunks) * fullScore / larger), nil
}

func (s *scorer) read(c *candidate) error {
	if c.chunks != nil {
		return nil
	}
	s.bytes.spend(int(c.Size))
	if s.bytes.spent() {
		return ErrTooLarge
	}
	data, err := c.Text()
	if err != nil {
		return fmt.Errorf("reading %q: %w", c.Path, err)
	}
	c.chunks = chunksOf(data)
	return nil
}

// chunksOf returns the chunks of data in order of hash. What follows the last whole chunk does not count.
func chunksOf(data []byte) []chunk {
	if !isBinary(data) {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	sizes := map[uint32]uint32{}
	var high, low, size uint32
	for _, c := range data {
		state := bits.RotateLeft64(uint64(high)<<32|uint64(low), 7)
		high, low = uint32(state>>32), uint32(state)+uint32(c)
		size++
		if c == '\n' || size == maxChunkBytes {
			sizes[(low+high*0x61)%chunkHashes] += size
			high, low, size = 0, 0, 0
		}
	}
	chunks := make([]chunk, 0, len(sizes))
	for _, hash := range slices.Sorted(maps.Keys(sizes)) {
		chunks = append(chunks, chunk{hash, sizes[hash]})
	}
	return chunks
}

func sharedBytes(a, b []chunk) int64 {
	var shared int64
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].hash < b[0].hash:
			a = a[1:]
		case a[0].hash > b[0].hash:
			b = b[1:]
		default:
			shared += int64(min(a[0].bytes, b[0].bytes))
			a, b = a[1:], b[1:]
		}
	}
	return shared
}
