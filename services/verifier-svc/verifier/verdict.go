package verifier

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// lastFailCode is the highest exit code that a program chooses. The shell gives those above it to a command that
// could not be run, or that a signal ended.
const lastFailCode = 125

// verdictOf maps an exit code, which is nil if the command did not exit by itself.
func verdictOf(exit *int, declared *protocol.ExitMap) protocol.Verdict {
	switch {
	case exit == nil:
	case declared == nil && *exit == 0:
		return protocol.VerdictPass
	case declared == nil && *exit <= lastFailCode:
		return protocol.VerdictFail
	case declared == nil:
	case slices.Contains(declared.Pass, *exit):
		return protocol.VerdictPass
	case slices.Contains(declared.Fail, *exit):
		return protocol.VerdictFail
	case slices.Contains(declared.Inconclusive, *exit):
		return protocol.VerdictInconclusive
	}
	return protocol.VerdictError
}

// explainExit says why an exit code gave a verdict other than a pass.
func explainExit(exit int, declared *protocol.ExitMap) string {
	text := fmt.Sprintf("it exited %d", exit)
	switch verdict := verdictOf(&exit, declared); {
	case verdict == protocol.VerdictInconclusive:
		return text + ", which the check declares inconclusive"
	case verdict != protocol.VerdictError:
		return text
	case declared != nil:
		return text + ", which the check's exit does not list"
	case exit == 126:
		return text + ": a command could not be run"
	case exit == 127:
		return text + ": a command was not found"
	default:
		return text + ", as a command does when it crashes or is killed"
	}
}

// judgeText holds a file's content against a file check. The message is empty for a pass.
func judgeText(check protocol.Check, content []byte) (protocol.Verdict, string) {
	if bytes.HasPrefix(content, []byte{0xff, 0xfe}) || bytes.HasPrefix(content, []byte{0xfe, 0xff}) {
		return protocol.VerdictInconclusive, check.File + " is saved as UTF-16, and a file check reads UTF-8; convert it, or use a run check"
	}
	switch {
	case !holds(content, check.Contains):
		return protocol.VerdictFail, fmt.Sprintf("%s does not contain %.200q", check.File, check.Contains)
	case check.Lacks != "" && holds(content, check.Lacks):
		return protocol.VerdictFail, fmt.Sprintf("%s contains %.200q", check.File, check.Lacks)
	}
	return protocol.VerdictPass, ""
}

// holds finds text in content, where a newline in text also matches a CRLF.
func holds(content []byte, text string) bool {
	return bytes.Contains(content, []byte(text)) ||
		strings.Contains(text, "\n") && bytes.Contains(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), []byte(text))
}

// weighBefore returns the verdict of a check with fails_before that passed with the change, given how it went without.
func weighBefore(before protocol.Verdict, message string) (protocol.Verdict, string) {
	switch before {
	case protocol.VerdictFail:
		return protocol.VerdictPass, ""
	case protocol.VerdictPass:
		return protocol.VerdictInconclusive, "it passes without the change too, so it proves nothing about this change; " +
			"use a check that fails before the change, or drop fails_before"
	default:
		return protocol.VerdictInconclusive, fmt.Sprintf("it must fail without the change, and there its verdict is %s: %s", before, message)
	}
}
