package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

// engine is the baseline: DBOS Transact, in the clients' own process, on PostgreSQL with fsync on.
type engine struct {
	ctx    dbos.Context
	db     *postgres
	folder string
	count  atomic.Int64
}

type note struct{ Path, Text string }

// writeNote has the four steps: authorise, write and sync the file, check it, accept.
func writeNote(ctx dbos.Context, n note) (bool, error) {
	for _, step := range []dbos.Step[bool]{
		func(context.Context) (bool, error) { return filepath.Base(n.Path) == "note.txt", nil },
		func(context.Context) (bool, error) {
			f, err := os.Create(n.Path)
			if err != nil {
				return false, err
			}
			_, err = f.WriteString(n.Text + "\n")
			return true, errors.Join(err, f.Sync(), f.Close())
		},
		func(context.Context) (bool, error) {
			content, err := os.ReadFile(n.Path)
			return strings.Contains(string(content), n.Text), err
		},
		func(context.Context) (bool, error) { return true, nil },
	} {
		if ok, err := dbos.RunAsStep(ctx, step); !ok || err != nil {
			return false, err
		}
	}
	return true, nil
}

func (b *bench) newEngine() (e *engine, err error) {
	e = &engine{folder: filepath.Join(b.dir, "dbos")}
	for i := range clients {
		if err := os.MkdirAll(filepath.Join(e.folder, fmt.Sprint(i)), 0o755); err != nil {
			return nil, err
		}
	}
	if e.db, err = b.startPostgres(); err != nil {
		return nil, err
	}
	if e.ctx, err = dbos.NewContext(b.ctx, dbos.Config{AppName: "bench", DatabaseURL: e.db.url, Logger: slog.New(slog.DiscardHandler)}); err == nil {
		dbos.RegisterWorkflow(e.ctx, writeNote)
		err = dbos.Launch(e.ctx)
	}
	if err != nil {
		return nil, errors.Join(err, e.db.stop())
	}
	return e, nil
}

func (e *engine) task(client int) error {
	key := fmt.Sprint("note ", e.count.Add(1))
	handle, err := dbos.RunWorkflow(e.ctx, writeNote, note{filepath.Join(e.folder, fmt.Sprint(client), "note.txt"), key}, dbos.WithWorkflowID(key))
	if err != nil {
		return err
	}
	if accepted, err := handle.GetResult(); err != nil || !accepted {
		return errors.Join(err, fmt.Errorf("%s was not accepted", key))
	}
	return nil
}

func (e *engine) stop() error { return errors.Join(dbos.Shutdown(e.ctx, 10*time.Second), e.db.stop()) }
