package summary

import (
	"context"
	"fmt"
	"time"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/history"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// printedWithin bounds the wait for a running task's output, since the ledger holds that request while there is none.
const printedWithin = 300 * time.Millisecond

// Shown is a result as tenon show prints it in JSON.
type Shown struct {
	protocol.Result
	AgentAccount *protocol.Account `json:"agent_account,omitempty"`
	// EachTry is set if there were several.
	EachTry []history.Try `json:"each_try,omitempty"`
}

// Print shows a task in full, and with withOutput all that its commands printed.
func Print(ctx context.Context, conn *connection.Conn, out terminal.Printer, task protocol.TaskID, withOutput bool) error {
	v, err := Read(ctx, conn, task)
	if err != nil {
		return err
	}
	shown := Shown{Result: v.reported}
	if shown.AgentAccount, err = Account(ctx, conn, v.Task, v.Course.Work.Account); err != nil {
		terminal.Note(display.In(display.Yellow, "warning: "+err.Error()))
	}
	if len(v.Course.Tries) > 1 {
		shown.EachTry = v.Course.Tries
	}
	return out.Print(shown, func(p *display.Page) {
		d := detailOf(ctx, conn, v.Result, v.Course)
		d.Full, d.Account = true, shown.AgentAccount
		if withOutput {
			d.Outputs, d.Tail = Outputs(ctx, conn, v.Result, true), 0
		}
		display.Task(p, v.Result, d)
		v.writeProgress(ctx, conn, p, d.Tail)
		v.writeTries(ctx, conn, p, withOutput)
		why.WriteTurns(p, v.Turns)
		why.WriteThread(p, v.Thread, v.Task)
		Next(p, out, v.Result)
	})
}

// writeProgress says what a running task is at, for how long, and what it printed last.
func (v View) writeProgress(ctx context.Context, conn *connection.Conn, p *display.Page, tail int) {
	if v.Status != protocol.StatusRunning {
		return
	}
	p.Field("now", display.Doing(v.Result), display.In(display.Faint, " (for "+display.Seconds(v.Elapsed(time.Now()))+")"))
	ctx, cancel := context.WithTimeout(ctx, printedWithin)
	defer cancel()
	var live protocol.Output
	if conn.Do(ctx, protocol.VerbTaskOutput, protocol.OutputRequest{Task: v.Task}, &live) == nil && len(live.Chunks) > 0 {
		runs := BySource(live.Chunks)
		last := runs[len(runs)-1]
		p.Field("", display.In(display.Faint, "last printed, by "+display.Brief(last.Source, 100)))
		display.Printed(p, last.Data, tail)
	}
}

// BySource joins neighbouring chunks that one source printed.
func BySource(chunks []protocol.Chunk) (runs []protocol.Chunk) {
	for _, c := range chunks {
		if len(runs) == 0 || runs[len(runs)-1].Source != c.Source {
			runs = append(runs, protocol.Chunk{Source: c.Source})
		}
		last := &runs[len(runs)-1]
		last.Data = append(last.Data, c.Data...)
	}
	return runs
}

func (v View) writeTries(ctx context.Context, conn *connection.Conn, p *display.Page, withOutput bool) {
	if len(v.Course.Tries) < 2 {
		return
	}
	printed := func(by string, hash protocol.Hash) {
		if hash == "" {
			return
		}
		if data, _ := conn.Blob(ctx, v.Task, hash); len(data) > 0 {
			p.Field("", display.In(display.Faint, "  "+by))
			display.Printed(p, data, 0)
		}
	}
	for _, t := range v.Course.Tries {
		var diff display.Text
		if t.Change != "" {
			diff = display.In(display.Faint, fmt.Sprintf("  tenon diff %s --try %d", v.Task, t.Number))
		}
		p.Field(fmt.Sprintf("try %d", t.Number), v.Outcome(t), diff)
		if withOutput && t.Number < v.Tries {
			printed(string(t.Source), t.Output)
			for _, c := range t.Checks {
				printed("check: "+display.Brief(c.Name, 100), c.Output)
			}
		}
	}
}
