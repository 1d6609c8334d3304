package worker

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	historyFile = "history.json"
	// worthRefilling is the size below which a cache saves less than another run costs.
	worthRefilling = 1 << 20
	// maxStaleUses bounds the uses of one fill while the workspace keeps moving.
	maxStaleUses = 10
)

// history is what decides when a cache is filled. A fill costs a run, so it is made only where it will be repaid.
type history struct {
	// Wanted says that a command has left something in its cache, and so has a use for one.
	Wanted bool `json:"wanted"`

	State    protocol.Hash `json:"state,omitempty"`    // of the last fill
	Folder   string        `json:"folder,omitempty"`   // where that fill saw its stage
	Products []string      `json:"products,omitempty"` // the folders of the stage that were kept
	Bytes    int64         `json:"bytes,omitempty"`
	// Partial says that the only fill so far failed, and so may have stopped early.
	Partial bool `json:"partial,omitempty"`

	LastBase  protocol.Hash `json:"last_base,omitempty"` // the workspace's state at the last use
	StaleUses int           `json:"stale_uses,omitempty"`
}

// due reports whether the cache should be filled on the workspace's present state.
func (h history) due(workspace protocol.Hash) bool {
	switch {
	case !h.Wanted, h.State == workspace:
		return false
	case h.State == "", h.Partial:
		return true
	case h.Bytes < worthRefilling:
		return false
	case h.LastBase == workspace: // it has come to rest
		return true
	default:
		return h.StaleUses >= maxStaleUses
	}
}

// used returns the history after a command has run over the workspace's state.
func (h history) used(workspace protocol.Hash) history {
	h.Wanted = true
	if h.State != workspace {
		h.LastBase = workspace
		h.StaleUses++
	}
	return h
}

// readHistory takes a missing or damaged history for that of a cache which was never filled.
func readHistory(folder string) (h history) {
	data, err := os.ReadFile(filepath.Join(folder, historyFile))
	if err != nil || json.Unmarshal(data, &h) != nil {
		return history{}
	}
	return h
}

func (c *caches) read(folder string) history {
	c.history.Lock()
	defer c.history.Unlock()
	return readHistory(folder)
}

func (c *caches) update(folder string, change func(history) history) error {
	c.history.Lock()
	defer c.history.Unlock()
	data, err := json.Marshal(change(readHistory(folder)))
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, historyFile), data, 0o600)
}
