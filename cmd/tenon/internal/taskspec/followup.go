package taskspec

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/workspaces"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/pattern"
)

// FollowUp returns a task that goes on from another, and states nothing else. It reads no task file and names no
// workspace, since an acceptor who holds no directive may send only that much.
func FollowUp(conn *connection.Conn, from protocol.Result, follow protocol.FollowUp) Draft {
	follow.From = from.Task
	d := Draft{Spec: protocol.TaskSpec{FollowUp: follow}}
	d.Folder, _ = workspaces.FolderOf(conn, from) // without it, the worker alone looks for near misses
	return d
}

// ForFollowUp is [FollowUp] with the flags that were typed, and an agent's command if one was.
func (f *Flags) ForFollowUp(flags *pflag.FlagSet, conn *connection.Conn, from protocol.Result, follow protocol.FollowUp, command []string) (Draft, error) {
	d := FollowUp(conn, from, follow)
	if err := f.Apply(flags, &d, command); err != nil {
		return d, err
	}
	if err := d.CheckOnly(from); err != nil {
		return d, err
	}
	return d, d.Validate()
}

// CheckOnly refuses a pattern in only that keeps none of a task's files. A slip there would drop a file in silence.
func (d *Draft) CheckOnly(from protocol.Result) error {
	allListed := len(from.Changed) == from.Files // a result lists only the first files of a large change
	if !allListed || from.Files == 0 {
		return nil
	}
	for i, only := range d.Spec.Only {
		if slices.ContainsFunc(from.Changed, func(file string) bool { return pattern.Matches(only, file) }) {
			continue
		}
		advice := "it has " + display.List(from.Changed, from.Files)
		miss := pattern.NearMiss(protocol.Grant{Write: []string{only}}, pattern.Workspace{
			Root: d.Folder.Path, Files: slices.Values(from.Changed), TypedIn: d.typedIn,
			Holds: func(string) bool { return false },
			Link:  func(string) string { return "" },
		})
		if miss != nil {
			advice = miss.Advice()
		}
		err := failure.Invalid(fmt.Sprintf("only[%d]", i), "%.200q matches no file of the change of %s; %s", only, from.Task, advice)
		return failure.WithNext(err, "tenon diff "+string(from.Task))
	}
	return nil
}

// readAgentFiles lets a revision's agent read the host files that it names, as a first run under root does. A stated
// read replaces the inherited one, so that is stated again beside them.
func (d *Draft) readAgentFiles(ctx context.Context, conn *connection.Conn) error {
	spec := &d.Spec
	if len(hostFiles(*spec)) == 0 && len(spec.Read) == 0 {
		return nil
	}
	from, err := recordedTask(ctx, conn, spec.From)
	if err != nil {
		return err
	}
	staysBelowRoot := spec.Directive == "" && from.submitter == protocol.Operator && !likeRoot(ctx, conn, from.Chain[len(from.Chain)-1])
	if staysBelowRoot {
		return nil
	}
	if spec.Read == nil {
		spec.Read = from.Grant.Read
	}
	if len(spec.Agent) > 0 {
		addReads(spec, hostFiles(*spec))
	} else {
		addReads(spec, hostFiles(from.Spec))
	}
	return nil
}

// recorded is a task as it was created, but with its latest grant.
type recorded struct {
	protocol.TaskCreated
	submitter string
}

func recordedTask(ctx context.Context, conn *connection.Conn, task protocol.TaskID) (t recorded, err error) {
	for event, err := range conn.Events(ctx, task, 0) {
		switch {
		case err != nil:
		case event.Kind == protocol.KindTaskCreated:
			t.submitter = event.Actor
			err = json.Unmarshal(event.Data, &t.TaskCreated)
		case event.Kind == protocol.KindGrantResolved:
			var again protocol.GrantResolved
			if err = json.Unmarshal(event.Data, &again); again.Denied == nil {
				t.Resolved = again.Resolved
			}
		}
		if err != nil {
			return t, err
		}
	}
	if t.Origin != nil {
		t.submitter = t.Origin.Submitter
	}
	return t, nil
}
