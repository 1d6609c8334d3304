package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// first times a first tenon run, on an empty home and a small tree, and reads the memory of the stack at rest.
func (b *bench) first() error {
	var times []float64
	for round := range b.rounds {
		s := &stack{bench: b, folder: filepath.Join(b.dir, fmt.Sprint("first", round))}
		took, err := timed(s.runOnce)()
		if _, down := output(s.tenon(b.dir, "down")); err != nil || down != nil {
			return errors.Join(err, down)
		}
		times = append(times, took)
	}
	s := &stack{bench: b, folder: filepath.Join(b.dir, "idle")}
	if err := errors.Join(os.Mkdir(s.folder, 0o755), s.up(), s.runOnce()); err != nil {
		return errors.Join(err, s.down())
	}
	time.Sleep(5 * time.Second) // being idle for a while is what is measured
	idle, err := s.megabytes("VmRSS")
	b.note("a first run on a small tree takes %.0f ms; the idle stack holds %.0f MB", median(times), idle)
	return errors.Join(err, s.down())
}

func (s *stack) runOnce() error {
	tree := filepath.Join(s.folder, "tree")
	if err := errors.Join(os.MkdirAll(tree, 0o755), os.WriteFile(filepath.Join(tree, "note.txt"), []byte("draft\n"), 0o644)); err != nil {
		return err
	}
	_, err := output(s.tenon(tree, "run", "--check", "grep -q done note.txt", "--accept", "auto", "--", "sh", "-c", "echo done > note.txt"))
	return err
}
