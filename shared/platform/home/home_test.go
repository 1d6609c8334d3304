package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRacingFirstUsesAgreeOnPrivateKeys(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state", "tenon")
	seeds := make([][]byte, 8)
	var wg sync.WaitGroup
	for i := range seeds {
		wg.Go(func() {
			h, err := Open(dir)
			if err == nil {
				seeds[i], err = h.ActorSeed("owner")
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for _, seed := range seeds {
		if len(seed) == 0 || string(seed) != string(seeds[0]) {
			t.Fatal("the first users hold different keys")
		}
	}
	check(t, (&Home{Dir: dir}).PrepareServer())
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestAnotherLayoutIsRefused(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "version"), []byte("2\n"), 0o600))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "upgrade Tenon") {
		t.Errorf("Open: %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder now holds %v", entries)
	}
}

func TestAServicesHomeGetsNoOperator(t *testing.T) {
	h, err := OpenService(t.TempDir())
	check(t, err)
	if _, err := h.ActorSeed("owner"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("ActorSeed: %v", err)
	}
}

// The ledger knows only the key that it recorded, so a fresh one would just be refused without a word of why.
func TestALostOperatorsKeyIsNotMadeAgain(t *testing.T) {
	h, err := Open(t.TempDir())
	check(t, err)
	check(t, h.PrepareServer())
	check(t, os.Remove(h.ActorKeyFile("owner")))
	check(t, h.PrepareServer())
	if _, err := h.ActorSeed("owner"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("ActorSeed: %v", err)
	}
}

func TestActorKeys(t *testing.T) {
	h, err := Open(t.TempDir())
	check(t, err)
	public, err := h.NewActorKey("bot")
	check(t, err)
	seed, err := h.ActorSeed("bot")
	check(t, err)
	check(t, os.WriteFile(h.ActorKeyFile("bot"), []byte("\ufeff"+string(seed)+"\r\n\r\n"), 0o600))
	if again, err := h.NewActorKey("bot"); err != nil || again != public {
		t.Errorf("after an editor saved it, the key is %s, %v; want %s", again, err, public)
	}
	check(t, os.WriteFile(h.ActorKeyFile("bot"), []byte(public), 0o600))
	if _, err := h.NewActorKey("bot"); err == nil || !strings.Contains(err.Error(), "begins with SU") {
		t.Errorf("a public key in place of the seed: %v", err)
	}
	if _, err := h.ActorSeed("../actors/owner"); err == nil {
		t.Error("a path is taken for a name")
	}
}

func TestDefault(t *testing.T) {
	t.Setenv("HOME", "/h")
	for _, c := range [][3]string{{"/t", "/x", "/t"}, {"", "/x", "/x/tenon"}, {"", "relative", "/h/.local/state/tenon"}} {
		t.Setenv("TENON_HOME", c[0])
		t.Setenv("XDG_STATE_HOME", c[1])
		if got, err := Default(); err != nil || got != c[2] {
			t.Errorf("with %q: %s, %v", c[:2], got, err)
		}
	}
}
