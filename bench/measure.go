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

// takeTurns measures each side in each round, and changes which goes first. It returns each side's values.
func takeTurns(rounds int, sides ...side) ([][]float64, error) {
	values := make([][]float64, len(sides))
	for round := range rounds {
		for turn := range sides {
			i := (round + turn) % len(sides)
			value, err := sides[i].measure()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", sides[i].name, err)
			}
			values[i] = append(values[i], value)
		}
	}
	return values, nil
}

// compare measures two sides in turn, after one round that only warms them up.
func (b *bench) compare(title, unit string, subject, baseline side) error {
	if _, err := takeTurns(1, subject, baseline); err != nil {
		return err
	}
	return b.compareWarm(b.rounds, title, unit, subject, baseline)
}

// compareWarm measures two sides that need no warming up, and prints their row.
func (b *bench) compareWarm(rounds int, title, unit string, subject, baseline side) error {
	values, err := takeTurns(rounds, subject, baseline)
	if err != nil {
		return err
	}
	r := ratioOf(values[0], values[1])
	b.row([]string{"", subject.name, baseline.name, "Ratio"}, title, quantity(median(values[0]), unit), quantity(median(values[1]), unit), r.String())
	b.judge(title, r)
	return nil
}

// ratio is the median of the rounds' ratios, with their range.
type ratio struct{ median, low, high float64 }

func ratioOf(subject, baseline []float64) ratio {
	var ratios []float64
	for round := range subject {
		ratios = append(ratios, subject[round]/baseline[round])
	}
	return ratio{median(ratios), slices.Min(ratios), slices.Max(ratios)}
}

func (r ratio) String() string { return fmt.Sprintf("%.2f (%.2f to %.2f)", r.median, r.low, r.high) }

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
