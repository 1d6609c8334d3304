package taskspec

import (
	"context"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/workspaces"
	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Submit prepares the task and sends it.
func (d *Draft) Submit(ctx context.Context, conn *connection.Conn) (protocol.Result, error) {
	if err := d.Prepare(ctx, conn); err != nil {
		return protocol.Result{}, err
	}
	if err := ctx.Err(); err != nil {
		return protocol.Result{}, err
	}
	// Once it is sent, only the answer tells which task Ctrl-C must cancel.
	result, err := conn.Submit(context.WithoutCancel(ctx), d.Spec)
	if err != nil && d.Spec.From != "" && failure.Status(err) == protocol.StatusConflict {
		err = failure.WithNext(err, "tenon show "+string(d.Spec.From))
	}
	if err != nil {
		return result, d.Blame(err)
	}
	if result.Status == protocol.StatusRunning {
		note := fmt.Sprintf("%s  running in workspace %s", result.Task, result.Workspace)
		if result.From != "" {
			note += ", in place of " + string(result.From)
		}
		terminal.Note(display.In(display.Faint, note))
		warnOfAcceptors(d.Spec, result)
	}
	return result, nil
}

// Prepare completes the task with what only the caller's host knows: its shell, its folder and its files.
func (d *Draft) Prepare(ctx context.Context, conn *connection.Conn) (err error) {
	if err := d.needTrust(ctx, &conn.Options); err != nil {
		return err
	}
	spec := &d.Spec
	if spec.Shell, err = conn.Options.HandOver(ctx); err != nil {
		return err
	}
	me, err := conn.WhoAmI(ctx)
	if err != nil {
		return err
	}
	workerIsHere := conn.Home != nil || spec.Shell != ""
	if spec.Workspace == "" && spec.From == "" {
		mayRegister := me.Operator && (workerIsHere || d.Folder.Named)
		if spec.Workspace, err = workspaces.For(ctx, conn, d.Folder, mayRegister); err != nil {
			return err
		}
	}
	// Below root, to state read is to narrow or to widen what the directive gives.
	underRoot := spec.Directive == "" || spec.Directive == protocol.RootDirective
	if !workerIsHere || !me.Operator || !underRoot {
		return nil
	}
	if spec.From != "" {
		return d.readAgentFiles(ctx, conn)
	}
	addReads(spec, hostFiles(*spec))
	return nil
}

func addReads(spec *protocol.TaskSpec, files []string) {
	for _, file := range files {
		if !slices.Contains(spec.Read, file) {
			spec.Read = append(spec.Read, file)
		}
	}
}

func hostFiles(spec protocol.TaskSpec) []string {
	return sandbox.HostFiles(slices.Concat(spec.Agent, spec.Command))
}

// warnOfAcceptors tells of a misspelt acceptor before the agent has spent anything.
func warnOfAcceptors(spec protocol.TaskSpec, r protocol.Result) {
	if r.Workspace == "" {
		return
	}
	for _, name := range spec.Accept {
		if slices.Contains(r.Acceptors, name) || name == protocol.Auto || name == r.Submitter {
			continue
		}
		terminal.Note(display.In(display.Yellow, "warning: "+name+" cannot approve this task as things stand; see tenon actor list"))
	}
}
