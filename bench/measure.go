package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// side is one half of a comparison.
type side struct {
	name    string
	measure func() (float64, error)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// compare measures two sides in turn, changing which goes first, after one round that only warms them up.
func (b *bench) compare(title, unit string, subject, baseline side) error {
	sides := [2]side{subject, baseline}
	var values [2][]float64
	var ratios []float64
	for round := range b.rounds + 1 {
		var got [2]float64
		for turn := range 2 {
			var err error
			i := (round + turn) % 2
			if got[i], err = sides[i].measure(); err != nil {
				return fmt.Errorf("%s: %w", sides[i].name, err)
			}
		}
		if round > 0 {
			values[0], values[1], ratios = append(values[0], got[0]), append(values[1], got[1]), append(ratios, got[0]/got[1])
		}
	}
	fmt.Printf("%-28s %s %.4g, %s %.4g %s; ratio %.2f (%.2f to %.2f)\n", title, subject.name, median(values[0]),
		baseline.name, median(values[1]), unit, median(ratios), slices.Min(ratios), slices.Max(ratios))
	return nil
}

// timed returns a measure of how many milliseconds f takes.
func timed(f func() error) func() (float64, error) {
	return func() (float64, error) {
		start := time.Now()
		err := f()
		return time.Since(start).Seconds() * 1000, err
	}
}

// load has each client do tasks one after another for a while, and returns their rate and their median milliseconds.
func load(clients int, d time.Duration, task func(client int) error) (rate, latency float64, err error) {
	var group errgroup.Group
	var mu sync.Mutex
	var times []float64
	start := time.Now()
	for client := range clients {
		group.Go(func() error {
			for first := true; first || time.Since(start) < d; first = false {
				took, err := timed(func() error { return task(client) })()
				if err != nil {
					return err
				}
				mu.Lock()
				times = append(times, took)
				mu.Unlock()
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return 0, 0, err
	}
	return float64(len(times)) / time.Since(start).Seconds(), median(times), nil
}

func (b *bench) rate(task func(client int) error) func() (float64, error) {
	return func() (float64, error) {
		rate, _, err := load(clients, b.round, task)
		return rate, err
	}
}

func (b *bench) latency(task func(client int) error) func() (float64, error) {
	return func() (float64, error) {
		_, latency, err := load(1, b.round/2, task)
		return latency, err
	}
}
