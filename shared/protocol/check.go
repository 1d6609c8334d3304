package protocol

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Check is one criterion: a command to run, or a file to read.
type Check struct {
	Name string `json:"name,omitempty"`
	// Run is a command for sh -c.
	Run     string   `json:"run,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
	Exit    *ExitMap `json:"exit,omitempty"`
	// File must exist, hold Contains and not hold Lacks.
	File     string `json:"file,omitempty"`
	Contains string `json:"contains,omitempty"`
	Lacks    string `json:"lacks,omitempty"`
	// FailsBefore asks that the check fail without the change, or else it proves nothing about it.
	FailsBefore bool `json:"fails_before,omitempty"`
}

// Title returns the check's name, or a description when it has none.
func (c Check) Title() string {
	switch {
	case c.Name != "":
		return c.Name
	case c.Run != "":
		return c.Run
	case c.Contains != "" && c.Lacks != "":
		return fmt.Sprintf("%s contains %q and lacks %q", c.File, c.Contains, c.Lacks)
	case c.Contains != "":
		return fmt.Sprintf("%s contains %q", c.File, c.Contains)
	case c.Lacks != "":
		return fmt.Sprintf("%s lacks %q", c.File, c.Lacks)
	default:
		return c.File + " exists"
	}
}

// ExitMap declares what a command's exit codes mean. Any code that it does not list is an error.
type ExitMap struct {
	Pass         Many[int] `json:"pass,omitempty"`
	Fail         Many[int] `json:"fail,omitempty"`
	Inconclusive Many[int] `json:"inconclusive,omitempty"`
}

// RequiredCheck is a check with who required it. Directive is empty for a task's own check.
type RequiredCheck struct {
	Check
	By        string `json:"by"`
	Directive string `json:"directive,omitempty"`
}

// Verdict is the outcome of a check.
type Verdict string

// The four verdicts. Only a pass counts toward acceptance; only a fail counts against the change.
const (
	VerdictPass         Verdict = "pass"
	VerdictFail         Verdict = "fail"
	VerdictInconclusive Verdict = "inconclusive"
	VerdictError        Verdict = "error"
)

// Duration is a length of time as Go writes it ("90s", "1h30m"), or whole days ("7d").
type Duration string

// Or returns d, or fallback if d is empty or not a positive duration.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if days, ok := strings.CutSuffix(string(d), "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil && n > 0 {
			return time.Duration(n) * 24 * time.Hour
		}
	}
	if v, err := time.ParseDuration(string(d)); err == nil && v > 0 {
		return v
	}
	return fallback
}
