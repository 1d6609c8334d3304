package tree

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"os"
	"path/filepath"
)

// The cache is disposable: one that is missing, damaged or of another version only makes a scan slower. Its stamps
// are checked against the disk like any others, so an old one is harmless too.
const cacheHeader = "tenon scan cache 1\n"

// Work is counted in bytes read, and opening a file costs about as much as reading openCost of them.
const (
	openCost    = 16 << 10
	worthSaving = 256 * openCost
)

func (s *Scanner) loadCache() {
	if s.cacheFile == "" {
		return
	}
	data, err := os.ReadFile(s.cacheFile)
	data, ok := bytes.CutPrefix(data, []byte(cacheHeader))
	if err != nil || !ok || len(data) < sha256.Size {
		return
	}
	sum, body := [sha256.Size]byte(data), data[sha256.Size:]
	var top record
	if sha256.Sum256(body) == sum && gob.NewDecoder(bytes.NewReader(body)).Decode(&top) == nil {
		s.last.Store(&top)
	}
}

func (s *Scanner) saveCache(top *record) {
	if s.cacheFile == "" || s.unsaved.Load() < worthSaving {
		return
	}
	s.unsaved.Store(0)
	var body bytes.Buffer
	if gob.NewEncoder(&body).Encode(top) != nil || os.MkdirAll(filepath.Dir(s.cacheFile), 0o700) != nil {
		return
	}
	// A crash, or a second writer, leaves a file that fails its sum.
	sum := sha256.Sum256(body.Bytes())
	_ = os.WriteFile(s.cacheFile, bytes.Join([][]byte{[]byte(cacheHeader), sum[:], body.Bytes()}, nil), 0o600)
}
