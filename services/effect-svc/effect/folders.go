package effect

import (
	"context"
	"sync"

	"github.com/tenon-runtime/tenon/shared/command/worker"
)

// folders keeps actions out of each other's way. The ledger already gives a workspace one action at a time, but two
// workspaces can be the same folder, or lie one inside the other.
type folders struct {
	mu     sync.Mutex
	acting map[string]chan struct{} // closed when the action on that folder ends

	writes  sync.Map // by workspace, a *sync.RWMutex that scans share and a write holds alone
	resting sync.Map // by workspace, a *resting
}

func newFolders() *folders { return &folders{acting: map[string]chan struct{}{}} }

// claim waits until no action is under way in, above or below folder.
func (f *folders) claim(ctx context.Context, folder string) (release func(), err error) {
	for {
		ended, ours := f.try(folder)
		if ours {
			return func() {
				f.mu.Lock()
				defer f.mu.Unlock()
				delete(f.acting, folder)
				close(ended)
			}, nil
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (f *folders) try(folder string) (ended chan struct{}, ours bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for other, ended := range f.acting {
		if worker.Within(folder, other) || worker.Within(other, folder) {
			return ended, false
		}
	}
	f.acting[folder] = make(chan struct{})
	return f.acting[folder], true
}

func (f *folders) gate(workspace string) *sync.RWMutex {
	gate, _ := f.writes.LoadOrStore(workspace, new(sync.RWMutex))
	return gate.(*sync.RWMutex)
}

// reading keeps writes away until done is called, so that no call starts from half of a change.
func (f *folders) reading(workspace string) (done func()) {
	gate := f.gate(workspace)
	gate.RLock()
	return gate.RUnlock
}

func (f *folders) write(workspace string, step func()) {
	gate := f.gate(workspace)
	gate.Lock()
	defer gate.Unlock()
	step()
}
