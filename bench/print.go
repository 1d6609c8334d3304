package main

import (
	"fmt"
	"strconv"
	"strings"
)

// The titles of the comparisons that have a target.
const (
	warmRun     = "A warm run on 11,500 files, against a git worktree by hand"
	firstRun    = "The first run there, against the same"
	manyClients = "Small tasks a second from 64 clients, against DBOS"
	oneClient   = "One client's latency, against DBOS"
	wholeNight  = "A night of 50 tasks with a real test suite, against a script of worktrees"
)

// targets is the table with which docs/performance.md opens. An aim lies beyond its target.
var targets = [...]struct {
	title       string
	target, aim float64
}{{warmRun, 0.1, 0.05}, {firstRun, 1, 0.3}, {manyClients, 2, 3}, {oneClient, 0.8, 0.5}, {wholeNight, 0.6, 0.4}}

// judge holds a comparison against its target, if it has one.
func (b *bench) judge(title string, r ratio) {
	for i, t := range targets {
		if t.title != title {
			continue
		}
		bound, meets := "at most", func(limit float64) bool { return r.median <= limit }
		if t.aim > t.target {
			bound, meets = "at least", func(limit float64) bool { return r.median >= limit }
		}
		met := "**no**"
		switch {
		case meets(t.aim):
			met = "both"
		case meets(t.target):
			met = "the target"
		}
		b.verdicts[i] = fmt.Sprintf("%s | %s | %s %g | %g | %s", title, r, bound, t.target, t.aim, met)
	}
}

func (b *bench) printVerdicts() {
	for _, verdict := range b.verdicts {
		if verdict != "" {
			b.row([]string{"Work", "Ratio", "Target", "Aim", "Met"}, verdict)
		}
	}
}

// row prints a row of a Markdown table, under its heading if that is a new one.
func (b *bench) row(heading []string, cells ...string) {
	if line := strings.Join(heading, " | "); line != b.heading {
		b.heading = line
		fmt.Printf("\n| %s |\n|%s\n", line, strings.Repeat("---|", len(heading)))
	}
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}

// note prints a figure that is in no table.
func (b *bench) note(format string, args ...any) { fmt.Printf("- "+format+"\n", args...) }

// quantity writes a value as the manual does: 0.35 ms, 4.9 ms, 468 ms, 2,046 ms.
func quantity(value float64, unit string) string {
	switch {
	case value < 1:
		return fmt.Sprintf("%.2f %s", value, unit)
	case value < 100:
		return fmt.Sprintf("%.1f %s", value, unit)
	}
	digits := strconv.FormatFloat(value, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits + " " + unit
}
