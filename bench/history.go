package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// grown is a stack whose ledger has been filled with real tasks.
type grown struct {
	*stack
	oldest protocol.TaskID
}

// history compares a large ledger with one a tenth of its size, and audits the large one.
func (b *bench) history() (err error) {
	var stacks [2]grown
	for i, events := range []int{b.events, b.events / 10} {
		s, failure := b.newStack(fmt.Sprint("history", events))
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, s.down()) }()
		if stacks[i], err = s.grow(events); err != nil {
			return err
		}
	}
	large, small := stacks[0], stacks[1]
	against := func(title string, measure func(grown) func() (float64, error)) error {
		return b.compare(title, "ms", side{"large", measure(large)}, side{"small", measure(small)})
	}
	if err := against("show, the oldest task", func(g grown) func() (float64, error) { return b.latency(g.show) }); err != nil {
		return err
	}
	if err := against("report, of every task", func(g grown) func() (float64, error) { return b.latency(g.report) }); err != nil {
		return err
	}
	if err := against("restart", func(g grown) func() (float64, error) { return g.restart }); err != nil {
		return err
	}
	if err := large.audit(); err != nil {
		return err
	}
	return against("task latency", func(g grown) func() (float64, error) { return b.latency(g.task) })
}

func (s *stack) grow(events int) (grown, error) {
	first, err := s.run(0)
	var status protocol.LedgerStatus
	for err == nil && int(status.Head) < events {
		_, _, err = load(clients, 200*time.Millisecond, s.task)
		err = errors.Join(err, s.conns[0].Do(s.ctx, protocol.VerbLedgerStatus, protocol.Empty{}, &status))
	}
	peak, unknown := s.megabytes("VmHWM")
	s.note("a ledger of %d events from %d tasks; the stack's peak memory is %.0f MB", status.Head, s.count.Load(), peak)
	return grown{s, first.Task}, errors.Join(err, unknown)
}

func (g grown) show(int) error {
	_, err := output(g.tenon(g.folder, "show", string(g.oldest)))
	return err
}

func (g grown) report(int) error {
	_, err := output(g.tenon(g.folder, "report", "--since", "30d"))
	return err
}

func (g grown) restart() (float64, error) {
	if err := g.down(); err != nil {
		return 0, err
	}
	took, err := timed(g.up)()
	return took, errors.Join(err, g.connect())
}

func (g grown) audit() error {
	export := filepath.Join(g.folder, "export")
	exporting, err := timed(func() error { _, err := output(g.tenon(g.folder, "export", export)); return err })()
	if err != nil {
		return err
	}
	var rates []float64
	var peak int64
	for range 3 {
		cmd, start := g.tenon(g.folder, "audit", "--json", export), time.Now()
		report, err := output(cmd)
		events, err := figure(report, err, `"events": ?(\d+)`)
		if err != nil {
			return err
		}
		rates = append(rates, events/time.Since(start).Seconds())
		if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
			peak = max(peak, usage.Maxrss)
		}
	}
	g.note("the audit reads %.0f events/s, in %.0f MB; the export took %.1f s", median(rates), float64(peak)*1024/1e6, exporting/1000)
	return nil
}
