package shellenv

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func listen(t *testing.T, dir string) *Store {
	s, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestEveryWorkerGetsTheSameBytesUnderOneHandle(t *testing.T) {
	dir := t.TempDir()
	stores := []*Store{listen(t, dir), listen(t, dir)}
	for _, environ := range [][]string{{"A=1", "B=two\nlines=\xff", "C="}, {}} {
		handle, err := HandOver(t.Context(), dir, environ)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range stores {
			if got, ok := s.Lookup(handle); !ok || !slices.Equal(got, environ) {
				t.Errorf("got %q, %v; want %q", got, ok, environ)
			}
			if _, ok := s.Lookup(""); ok {
				t.Error("the empty handle is known")
			}
		}
	}
}

func TestNoWorkerNoHandle(t *testing.T) {
	dir := t.TempDir()
	_ = listen(t, dir).listener.Close() // as if killed
	if handle, err := HandOver(t.Context(), dir, []string{"A=1"}); handle != "" || err != nil {
		t.Errorf("got %q, %v", handle, err)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	s := listen(t, t.TempDir())
	large := strings.Repeat("x", maxHeld/4)
	for i := range 5 {
		s.hold(fmt.Sprint(i), large)
	}
	for i, want := range []bool{false, false, true, true, true} {
		if _, ok := s.Lookup(fmt.Sprint(i)); ok != want {
			t.Errorf("environment %d is held: %v", i, ok)
		}
	}
	if _, err := HandOver(t.Context(), t.TempDir(), []string{large}); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("an environment past the limit: %v", err)
	}
}
