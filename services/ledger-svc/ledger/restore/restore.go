// Package restore loads an export into a deployment that has no ledger yet.
package restore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/blobstore"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/journal"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/checkpoint"
	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Marker is the file, in the ledger's folder, that lets it take up a record which was signed with another key.
const Marker = "restored"

// ErrNotEmpty says that the deployment has a ledger of its own, which was left as it is.
var ErrNotEmpty = errors.New("this deployment already has a ledger; restore into a new one, for example with --home NEW")

// Load copies the export into the streams, and then creates [Marker]. Until then the ledger refuses to start on what
// was copied, and another Load of the same export carries on from there.
func Load(ctx context.Context, env service.Env, exportDir string) error {
	if err := verify(exportDir); err != nil {
		return err
	}
	keeper, err := checkpoint.Open(env.Dir)
	if err != nil {
		return err
	}
	if size, _, err := keeper.Last(); err != nil || size > 0 {
		return ErrNotEmpty
	}
	commits, err := journal.Open(ctx, env.Conn, env.Replicas)
	if err != nil {
		return err
	}
	loaded, err := alreadyLoaded(ctx, commits, exportDir)
	if err != nil {
		return err
	}
	if err := loadBlobs(ctx, env, filepath.Join(exportDir, "blobs")); err != nil {
		return err
	}
	if err := eachCommit(exportDir, func(number uint64, commit []byte) error {
		if number <= loaded {
			return nil
		}
		return commits.Append(ctx, number, commit)
	}); err != nil {
		return err
	}
	crash.At("restore.loaded")
	return atomicfile.Write(filepath.Join(env.Dir, Marker), []byte("1\n"))
}

// alreadyLoaded returns how many commits an interrupted Load left. Anything else in the stream is [ErrNotEmpty].
func alreadyLoaded(ctx context.Context, commits *journal.Journal, exportDir string) (uint64, error) {
	last, err := commits.Last(ctx)
	if err != nil || last == 0 {
		return 0, err
	}
	var matched uint64
	err = eachCommit(exportDir, func(number uint64, commit []byte) error {
		if number > last {
			return nil
		}
		stored, err := commits.Get(ctx, number)
		if err == nil && !bytes.Equal(stored, commit) {
			return ErrNotEmpty
		}
		matched++
		return err
	})
	if err == nil && matched < last {
		err = ErrNotEmpty
	}
	return last, err
}

func loadBlobs(ctx context.Context, env service.Env, dir string) error {
	store, err := blobstore.Open(ctx, env.Conn, env.Replicas)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // Some ways of copying leave an empty folder out.
		return err
	}
	for _, entry := range entries {
		want := protocol.Hash("sha256:" + entry.Name())
		if !want.Valid() {
			continue // Such as a file manager's notes.
		}
		path := filepath.Join(dir, entry.Name())
		blob, err := readFile(path, bus.MaxBlob)
		if err != nil {
			return err
		}
		if protocol.HashOf(blob) != want {
			return fmt.Errorf("%s does not match its name; put back a good copy, and restore again", path)
		}
		if _, err := store.Put(ctx, blob); err != nil {
			return err
		}
	}
	return nil
}

func readFile(path string, limit int64) ([]byte, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s has more than %d bytes, so no export holds it", path, limit)
	}
	return data, err
}

// openFile refuses a pipe or a device, which could keep a reader waiting for ever.
func openFile(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file, so no export holds it", path)
	}
	return os.Open(path)
}
