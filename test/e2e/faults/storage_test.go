package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

func openHome(t *testing.T, s *harness.Stack) *home.Home {
	h, err := home.Open(s.Home)
	harness.Must(t, err)
	return h
}

func ledgerDir(t *testing.T, s *harness.Stack) string {
	return openHome(t, s).ServiceDir(work.Ledger.On(""))
}

func indexFile(t *testing.T, s *harness.Stack) string {
	found, _ := filepath.Glob(filepath.Join(ledgerDir(t, s), "index*"))
	if len(found) != 1 {
		t.Fatalf("the ledger's folder has the indexes %q", found)
	}
	return found[0]
}

func copyDir(t *testing.T, from, to string) {
	harness.Must(t, os.RemoveAll(to))
	harness.Must(t, exec.Command("cp", "-Rp", from, to).Run())
}

// wantRemembered fails unless a job's key still stands for its completed task.
func (w *site) wantRemembered(t *testing.T, j *job) {
	t.Helper()
	result, err := insist(t.Context(), func(ctx context.Context) (protocol.Result, error) { return w.client.Submit(ctx, j.spec) })
	if err != nil || result.Task != j.id || !result.Replayed || result.Status != protocol.StatusCompleted {
		t.Fatalf("%s was %s, and is now %+v: %v", j.spec.Key, j.id, result, err)
	}
}

func TestTheIndexIsDisposable(t *testing.T) {
	t.Parallel()
	s := harness.Split(t)
	w := newSite(s, "w", 1)
	first := w.complete(t, supplied)
	s.Stop(work.Ledger)
	path := indexFile(t, s)
	old, err := os.ReadFile(path)
	harness.Must(t, err)
	page := os.Getpagesize()
	for name, damage := range map[string]func(index []byte) []byte{
		"deleted":     func([]byte) []byte { return nil },
		"empty":       func(index []byte) []byte { return index[:0] },
		"out of date": func([]byte) []byte { return old },
		"cut short":   func(index []byte) []byte { return index[:3*page] },
		"noise":       func(index []byte) []byte { return bytes.Repeat([]byte("noise"), len(index)/5) },
		"pages wiped": func(index []byte) []byte { clear(index[2*page:]); return index },
		"a key altered": func(index []byte) []byte {
			return bytes.ReplaceAll(index, []byte(first.spec.Key), []byte("x"+first.spec.Key[1:]))
		},
	} {
		t.Log(name)
		index, err := os.ReadFile(path)
		harness.Must(t, err)
		harness.Must(t, os.Remove(path))
		if index = damage(index); index != nil {
			harness.Must(t, os.WriteFile(path, index, 0o600))
		}
		if s.Start(work.Ledger); !s.Running(work.Ledger) {
			t.Fatal("the ledger does not start")
		}
		// Damage that shows only when it is read stops the ledger, and its next start rebuilds the index.
		harness.Eventually(t, "the ledger answers", func() bool {
			if !s.Running(work.Ledger) {
				s.Start(work.Ledger)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := w.client.Submit(ctx, first.spec)
			return err == nil
		})
		w.wantRemembered(t, first)
		w.complete(t, supplied)
		s.Stop(work.Ledger)
	}
	s.Start(work.Ledger)
	wantEachOnce(t, s, w)
}

func wantRefusalToStart(t *testing.T, s *harness.Stack) {
	t.Helper()
	before := len(s.Log(string(work.Ledger)))
	if s.Start(work.Ledger); s.Running(work.Ledger) {
		t.Fatal("the ledger started")
	}
	if said := s.Log(string(work.Ledger))[before:]; !strings.Contains(said, "restore") {
		t.Errorf("it does not say what to do: %s", said)
	}
}

func TestAStreamThatWasRolledBackIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.Split(t)
	w, store := newSite(s, "w", 1), filepath.Join(openHome(t, s).StoreDir(), "jetstream")
	early, late := harness.TempDir(t), harness.TempDir(t)
	swap := func(from, to string) {
		s.Down()
		copyDir(t, from, to)
		s.Up()
	}
	s.Stop(work.Ledger)
	swap(store, early)
	s.Start(work.Ledger)
	j := w.complete(t, supplied)
	s.Stop(work.Ledger)
	swap(store, late)

	swap(early, store)
	wantRefusalToStart(t, s)
	harness.Must(t, os.RemoveAll(indexFile(t, s))) // The signed checkpoint is enough.
	wantRefusalToStart(t, s)
	swap(harness.TempDir(t), store)
	wantRefusalToStart(t, s)

	swap(late, store)
	s.Start(work.Ledger)
	w.wantRemembered(t, j)
}

func TestOfTwoLedgersOneStops(t *testing.T) {
	t.Parallel()
	s := harness.Split(t)
	s.Stop(work.Ledger)
	second := harness.TempDir(t)
	copyDir(t, s.Home, second)
	accounts := openHome(t, s).AccountsDir() // The server reads only this one.
	shared := filepath.Join(second, strings.TrimPrefix(accounts, s.Home))
	harness.Must(t, os.RemoveAll(shared))
	harness.Must(t, os.Symlink(accounts, shared))
	s.Start(work.Ledger)
	s.AddActor("stranger")
	stranger := s.Client("stranger")
	l := startLoad(t, s)
	l.progress(4)

	rival := func() *exec.Cmd {
		return s.Command("", harness.Binary(t, "services/ledger-svc"), "--home", second, "--server", s.URL)
	}
	// A frozen ledger cannot warn the other off, and wakes believing that it is the only one.
	for _, w := range l.sites {
		w.staleReads.Store(true)
	}
	s.Signal(work.Ledger, syscall.SIGSTOP)
	usurper := rival()
	usurper.Stderr = t.Output()
	harness.Must(t, usurper.Start())
	end := sync.OnceFunc(func() {
		_ = usurper.Process.Kill()
		_ = usurper.Wait()
	})
	defer end()
	// NATS still gives the frozen one half of all requests, so a whole task could take minutes. A stranger's read is
	// refused, and recorded, by the ledger alone.
	_, err := insist(t.Context(), func(ctx context.Context) (any, error) {
		return nil, stranger.Do(ctx, protocol.VerbActorList, protocol.Empty{}, nil)
	})
	if refusal, refused := errors.AsType[*protocol.Refusal](err); !refused || refusal.Seq == 0 {
		t.Fatalf("the second ledger wrote nothing: %v", err)
	}
	s.Signal(work.Ledger, syscall.SIGCONT)
	harness.Eventually(t, "the overtaken ledger stops", func() bool { return !s.Running(work.Ledger) })
	if said := s.Log(string(work.Ledger)); !strings.Contains(said, "another ledger-svc has written") {
		t.Errorf("it does not say why it stopped: %s", said)
	}
	end()
	s.Start(work.Ledger)
	if said := s.Run(rival()).Want(1).Stderr; !strings.Contains(said, "another ledger-svc is serving") {
		t.Errorf("beside a healthy ledger, the second says: %s", said)
	}
	l.finish()
}

func TestAnInterruptedRestoreIsNeverServedAndCarriesOn(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Tags("crashpoints"))
	w := newSite(s, "w", 1)
	var last *job
	for range 6 { // enough for several commits of a restore
		last = w.complete(t, supplied)
	}
	export, fresh := filepath.Join(harness.TempDir(t), "export"), filepath.Join(harness.TempDir(t), "home")
	s.Tenon("", "export", export).Want(0)
	t.Cleanup(func() { s.Tenon("", "down", "--home", fresh) })
	for _, point := range []string{"blob.whole.after", "journal.append.after", "restore.loaded"} {
		restore := s.Command("", "tenon", "restore", "--home", fresh, export)
		restore.Env = append(restore.Env, fmt.Sprint(crashAt, "=", point))
		s.Run(restore).Want(-1)
	}
	s.Tenon("", "show", "--home", fresh, string(last.id)).Want(protocol.ExitFailure)
	s.Tenon("", "restore", "--home", fresh, export).Want(0)
	if result := s.Tenon("", "show", "--json", "--home", fresh, string(last.id)).Want(0).Result(); result.Status != protocol.StatusCompleted {
		t.Errorf("the restored task is %s", result.Status)
	}
}
