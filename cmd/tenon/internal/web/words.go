package web

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// relative says how long ago t was, or how soon it will be.
func relative(t time.Time) string {
	d := time.Since(t)
	var span string
	switch size := d.Abs(); {
	case size < time.Minute && d > -5*time.Second: // clocks differ a little
		return "just now"
	case size < time.Hour:
		span = fmt.Sprintf("%d min", max(1, size/time.Minute))
	case size < 48*time.Hour:
		span = fmt.Sprintf("%d h", size.Round(time.Hour)/time.Hour)
	default:
		span = count(int(size.Round(24*time.Hour).Hours()/24), "day")
	}
	if d < 0 {
		return "in " + span
	}
	return span + " ago"
}

func number(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func seconds(s float64) string {
	switch {
	case s < 10:
		return fmt.Sprintf("%.1f s", s)
	case s < 120:
		return fmt.Sprintf("%.0f s", s)
	case s < 7200:
		return fmt.Sprintf("%.0f min", s/60)
	}
	return fmt.Sprintf("%.1f h", s/3600)
}

func dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// spend lists what was used. It leaves out what was not metered, rather than call that zero.
func spend(s protocol.Spend) string {
	var parts []string
	if s.Tokens > 0 {
		parts = append(parts, count(int(s.Tokens), "token"))
	}
	if s.USD > 0 {
		parts = append(parts, dollars(s.USD))
	}
	if s.Seconds >= 0.05 {
		parts = append(parts, seconds(s.Seconds))
	}
	if s.Turns > 0 {
		parts = append(parts, count(int(s.Turns), "turn"))
	}
	if s.Estimated > 0 {
		parts = append(parts, count(int(s.Estimated), "model call")+" estimated")
	}
	return cmp.Or(strings.Join(parts, " · "), "nothing recorded")
}

// words turns a code such as check_failed into words.
func words(code any) string { return strings.ReplaceAll(fmt.Sprint(code), "_", " ") }

// sentence gives a message its capital and its full stop.
func sentence(s string) string {
	if s != "" && 'a' <= s[0] && s[0] <= 'z' {
		s = strings.ToUpper(s[:1]) + s[1:]
	}
	return strings.TrimSuffix(s, ".") + "."
}

// clip returns up to size bytes of s, cut between characters.
func clip(s string, size int) string {
	if len(s) <= size {
		return s
	}
	for floor := size - utf8.UTFMax; size > floor && !utf8.RuneStart(s[size]); {
		size--
	}
	return s[:size]
}

// headline names a task in one short line.
func headline(t protocol.Result) string {
	first, _, _ := strings.Cut(strings.TrimSpace(t.Objective), "\n")
	name := cmp.Or(strings.TrimSpace(first), t.Key, strings.Join(t.Changed[:min(3, len(t.Changed))], ", "), "No objective")
	if short := clip(name, 160); short != name {
		return short + "…"
	}
	return name
}

// label is the word for where a task stands.
func label(t protocol.Result) string {
	if t.Reason == protocol.ReasonUndone || t.Reason == protocol.ReasonRejected {
		return string(t.Reason)
	}
	return string(t.Status)
}

// The tones are the classes that colour a status, a verdict or a step.
const (
	toneGood = "good"
	toneBad  = "bad"
	toneWait = "wait"
	toneBusy = "busy"
	toneOdd  = "odd"
	toneIdle = "idle"
)

// tone returns the tone of a label, a verdict, a claim's standing or a directive's state.
func tone(word any) string {
	switch fmt.Sprint(word) {
	case "completed", "pass", "supported", "active":
		return toneGood
	case "waiting":
		return toneWait
	case "running":
		return toneBusy
	case "unresolved", "inconclusive", "contested":
		return toneOdd
	case "", "cancelled", "rejected", "undone", "expired":
		return toneIdle
	}
	return toneBad
}

func passed(checks []protocol.CheckResult) (n int) {
	for _, c := range checks {
		if c.Verdict == protocol.VerdictPass {
			n++
		}
	}
	return n
}
