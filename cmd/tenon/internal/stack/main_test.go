package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// TestMain lets the test binary play tenon: as the background stack, and as a command that needs one.
func TestMain(m *testing.M) {
	command := strings.Join(os.Args[1:max(1, len(os.Args)-1)], " ")
	if command != "up --background --home" && command != "connect" {
		os.Exit(m.Run())
	}
	h, err := home.Open(os.Args[len(os.Args)-1])
	if err == nil && command == "connect" {
		_, err = Connect(context.Background(), h)
	} else if err == nil {
		err = up(context.Background(), h, Options{Background: true}, standIns())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// life is what a stand-in ledger notes in the home's file "lives" each time that it starts.
type life struct {
	PID     int
	Environ []string
}

// standIns returns services that the files "refuse" and "busy" in the home steer. What is under test here is the
// process around the services; the end-to-end tests run the real ones in it.
func standIns() map[work.Service]service.Run {
	ledger := func(ctx context.Context, env service.Env) error {
		if reason, err := os.ReadFile(filepath.Join(env.Home, "refuse")); err == nil {
			return errors.New(string(reason))
		}
		lives, err := os.OpenFile(filepath.Join(env.Home, "lives"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(json.NewEncoder(lives).Encode(life{os.Getpid(), os.Environ()}), lives.Close()); err != nil {
			return err
		}
		for was := false; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if _, err := os.Stat(filepath.Join(env.Home, "busy")); was != (err == nil) {
				was = !was
				env.Busy(was)
			}
			env.Ready(true)
		}
		return nil
	}
	worker := func(ctx context.Context, env service.Env) error {
		env.Ready(true)
		<-ctx.Done()
		return nil
	}
	return map[work.Service]service.Run{work.Ledger: ledger, work.Effect: worker}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHome returns a home whose path is awkward, and too long for a socket's address.
func newHome(t *testing.T) *home.Home {
	h, err := home.Open(filepath.Join(t.TempDir(), `a "home" \ $é [x] `+strings.Repeat("long", 25)))
	check(t, err)
	t.Cleanup(func() {
		if _, err := Down(context.Background(), h); err != nil && !errors.Is(err, os.ErrNotExist) {
			t.Error(err)
		}
	})
	return h
}

func put(t *testing.T, h *home.Home, name, text string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(h.Dir, name), []byte(text), 0o600))
}

func lives(t *testing.T, h *home.Home) []life {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(h.Dir, "lives"))
	check(t, err)
	var all []life
	for line := range strings.Lines(string(text)) {
		var l life
		check(t, json.Unmarshal([]byte(line), &l))
		all = append(all, l)
	}
	return all
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}
