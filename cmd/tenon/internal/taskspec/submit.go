package taskspec

import (
	"context"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/folder"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/workspaces"
	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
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
func (d *Draft) Prepare(ctx context.Context, conn *connection.Conn) error {
	if err := d.needTrust(ctx, &conn.Options); err != nil {
		return err
	}
	spec := &d.Spec
	me, err := callerOn(ctx, conn)
	if err != nil {
		return err
	}
	spec.Shell = me.shell
	if spec.Workspace == "" && spec.From == "" {
		if spec.Workspace, err = me.workspaceIn(ctx, conn, d.Folder); err != nil {
			return err
		}
	}
	if !me.namesHostFiles(ctx, conn, spec.Directive) {
		return nil
	}
	if spec.From != "" {
		return d.readAgentFiles(ctx, conn)
	}
	addReads(spec, hostFiles(*spec))
	return nil
}

// caller is whoever runs the command, once their shell has been handed over.
type caller struct {
	protocol.LedgerStatus
	shell        string
	workerIsHere bool
}

func callerOn(ctx context.Context, conn *connection.Conn) (me caller, err error) {
	if me.shell, err = conn.Options.HandOver(ctx); err != nil {
		return me, err
	}
	me.workerIsHere = conn.Home != nil || me.shell != ""
	me.LedgerStatus, err = conn.WhoAmI(ctx)
	return me, err
}

func (me caller) workspaceIn(ctx context.Context, conn *connection.Conn, f folder.Folder) (string, error) {
	mayRegister := me.Operator && (me.workerIsHere || f.Named)
	return workspaces.For(ctx, conn, f, mayRegister)
}

// namesHostFiles reports whether the files that an agent's command names are added to read. Below root, to state read
// is to narrow or to widen what the directive gives.
func (me caller) namesHostFiles(ctx context.Context, conn *connection.Conn, directive string) bool {
	return me.workerIsHere && me.Operator && likeRoot(ctx, conn, directive)
}

// likeRoot reports whether one of the operator's directives is root, or that of a batch under root.
func likeRoot(ctx context.Context, conn *connection.Conn, directive string) bool {
	if directive == "" || directive == protocol.RootDirective {
		return true
	}
	d, err := conn.Directive(ctx, directive) // the submission is refused for the same cause
	return err == nil && d.Batch && grant.Unlimited(d.Grant.Read)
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
