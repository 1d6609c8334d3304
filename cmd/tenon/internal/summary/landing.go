package summary

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A Landing is where a task's change went, besides the workspace's files.
type Landing struct {
	Branch, Commit, Revert string
	PullRequest            *protocol.PullRequest
	// Link is the pull request's address, if that is one for a browser to follow.
	Link     string
	Receipts []Receipt
}

// A Receipt is one that the ledger would give, with the command that verifies it once it is saved as File.
type Receipt struct {
	Undo         bool
	File, Verify string
}

// Landing returns nil for a task that has no branch and no receipt.
func (v View) Landing() *Landing {
	l := Landing{Branch: v.Branch, PullRequest: v.PullRequest}
	for _, a := range v.Actions {
		switch {
		case a.Commit == "":
		case a.Kind == protocol.ActionApply, a.Kind == protocol.ActionCommit:
			l.Commit = a.Commit
		default:
			l.Revert = a.Commit
		}
	}
	if v.PullRequest != nil {
		l.Link = webLink(v.PullRequest.URL)
	}
	if v.has(protocol.KindTaskCompleted) && v.Erased == 0 {
		l.Receipts = append(l.Receipts, receiptOf(v.Task, l.Commit, false))
		if l.Revert != "" {
			l.Receipts = append(l.Receipts, receiptOf(v.Task, l.Revert, true))
		}
	}
	if l.Branch == "" && l.Receipts == nil {
		return nil
	}
	return &l
}

func (v View) has(kind protocol.Kind) bool {
	return slices.ContainsFunc(v.Events, func(e why.Event) bool { return e.Kind == kind })
}

// ReceiptFile names the file that a receipt is saved as.
func ReceiptFile(task protocol.TaskID, undo bool) string {
	if undo {
		return fmt.Sprintf("%s.undo.receipt.json", task)
	}
	return fmt.Sprintf("%s.receipt.json", task)
}

func receiptOf(task protocol.TaskID, commit string, undo bool) Receipt {
	file := ReceiptFile(task, undo)
	command := []string{"tenon", "verify", file, "--key", "ledger.pub"}
	if commit != "" {
		command = append(command, "--commit", commit)
	}
	return Receipt{Undo: undo, File: file, Verify: display.Command(command...)}
}

// webLink returns an address that a forge gave, if it is plainly http or https.
func webLink(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Contains(address, `\`) {
		return ""
	}
	return address
}
