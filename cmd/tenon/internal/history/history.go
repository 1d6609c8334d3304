// Package history fetches from the record what tenon why tells: a task's events, or the tasks that changed a path.
package history

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/workspaces"
	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A Record is the part of a client that reads tasks.
type Record interface {
	Get(ctx context.Context, task protocol.TaskID) (protocol.Result, error)
	Events(ctx context.Context, task protocol.TaskID, after protocol.Seq) iter.Seq2[client.Event, error]
}

// Events reads all of a task's events.
func Events(ctx context.Context, conn Record, task protocol.TaskID) (events []protocol.Event, err error) {
	for event, err := range conn.Events(ctx, task, 0) {
		if err != nil {
			return nil, err
		}
		events = append(events, event.Event)
	}
	return events, nil
}

// Explain reads a task's events, and answers from them.
func Explain(ctx context.Context, conn Record, task protocol.TaskID) ([]why.Answer, error) {
	events, err := Events(ctx, conn, task)
	return why.Explain(why.Decode(events)), err
}

// TaskMeant returns the task with this id, if the word that the caller typed for it means a task and not a path.
func TaskMeant(ctx context.Context, conn *connection.Conn, word string, id protocol.TaskID) (r protocol.Result, meant bool, err error) {
	_, missing := os.Lstat(word)
	isFile := missing == nil
	prefixed := strings.HasPrefix(word, "t-")
	if !protocol.ValidName(word) {
		return r, false, nil
	}
	if isFile && !prefixed {
		return r, false, nil
	}
	r, err = conn.Get(ctx, id)
	if err != nil && prefixed && !isFile {
		return r, false, err
	}
	return r, err == nil, nil
}

// Path is the answer to tenon why PATH.
type Path struct {
	Workspace string `json:"workspace"`
	Path      string `json:"path"`
	// Tasks changed the path in the workspace. Proposed only ever changed it in their stages.
	Tasks    []Landing         `json:"tasks"`
	Proposed []protocol.TaskID `json:"proposed"`
	More     bool              `json:"more"`
}

// A Landing is a task that acted on the workspace, with the facts that say how.
type Landing struct {
	protocol.Result
	Facts []why.Fact `json:"facts"`
}

// OfPath lists the tasks that changed a path. Unless the request names a workspace, the path counts from here.
func OfPath(ctx context.Context, conn *connection.Conn, request protocol.TaskListRequest, path string) (h Path, err error) {
	h = Path{Workspace: request.Workspace, Path: filepath.Clean(path), Tasks: []Landing{}, Proposed: []protocol.TaskID{}}
	if h.Workspace == "" {
		if h.Workspace, h.Path, err = workspaces.Holding(ctx, conn, path); err != nil {
			return h, err
		}
	}
	if h.Workspace == "" {
		return h, failure.WithNext(protocol.Problemf(protocol.ReasonNotFound,
			"%.200q is no task, and lies in no workspace; run this inside one, or name it with --workspace", path), "tenon workspace list")
	}
	request.Workspace = h.Workspace
	if h.Path != "." {
		request.Path = h.Path
	}
	list, err := conn.Newest(ctx, request)
	if err != nil {
		return h, err
	}
	h.More = list.More != 0
	for _, r := range list.Tasks {
		answers, err := Explain(ctx, conn, r.Task)
		if err != nil {
			return h, err
		}
		facts := why.Landing(answers)
		acted := slices.ContainsFunc(facts, func(f why.Fact) bool { return f.Kind == protocol.KindActionCompleted })
		if acted {
			h.Tasks = append(h.Tasks, Landing{r, facts})
		} else if r.Change != "" {
			h.Proposed = append(h.Proposed, r.Task)
		}
	}
	return h, nil
}
