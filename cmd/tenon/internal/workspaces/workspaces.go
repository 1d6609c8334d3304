// Package workspaces says which workspace a folder on this host is, registers one that is none yet, and
// holds changes against them.
package workspaces

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/folder"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

func onThisHost(w protocol.Workspace) bool { return w.Host == "" || w.Host == protocol.LocalHost }

// FolderOf returns the folder of a task's workspace, or says why this command cannot read it.
func FolderOf(conn *connection.Conn, r protocol.Result) (folder.Folder, error) {
	w := r.Folder
	if w == nil {
		return folder.Folder{}, failure.Invalid("workspace", "the workspace %s has been removed; the operator can bring it back with tenon workspace move", r.Workspace)
	}
	if !onThisHost(*w) || !conn.OnThisHost() {
		return folder.Folder{}, failure.Invalid("workspace", "the workspace %s is on another host, so it cannot be read here", r.Workspace)
	}
	path, err := folder.Real(w.Path, "workspace")
	if err != nil {
		return folder.Folder{}, failure.Invalid("workspace", "the workspace %s cannot be read on this host: there is no folder %s", r.Workspace, w.Path)
	}
	return folder.Folder{Path: path}, nil
}

// Add registers a workspace whose path is as the caller typed it, and returns the path that was recorded.
func Add(ctx context.Context, conn *connection.Conn, w protocol.Workspace) (done protocol.Recorded, path string, err error) {
	if w.Path, err = typedPath(conn, w); err != nil {
		return done, "", err
	}
	done, err = connection.Ask[protocol.Recorded](ctx, conn, protocol.VerbWorkspaceAdd, w)
	return done, w.Path, err
}

func typedPath(conn *connection.Conn, w protocol.Workspace) (string, error) {
	// Only the worker can say what a path on another host is.
	if conn.Home != nil && onThisHost(w) {
		return folder.Real(w.Path, "path")
	}
	return folder.Absolute(w.Path), nil
}

// Move is [Add] for a workspace that is now in another folder.
func Move(ctx context.Context, conn *connection.Conn, name, typed string) (done protocol.Recorded, path string, err error) {
	known, err := conn.Workspaces(ctx)
	if err != nil {
		return done, "", err
	}
	i := slices.IndexFunc(known.Workspaces, func(w protocol.Workspace) bool { return w.Name == name })
	if i >= 0 {
		path, err = typedPath(conn, protocol.Workspace{Path: typed, Host: known.Workspaces[i].Host})
	} else if path, err = typedPath(conn, protocol.Workspace{Path: typed}); err != nil {
		path, err = folder.Absolute(typed), nil // a removed one is not listed, and may be on another host
	}
	if err != nil {
		return done, "", err
	}
	done, err = connection.Ask[protocol.Recorded](ctx, conn, protocol.VerbWorkspaceMove, protocol.WorkspaceMove{Name: name, Path: path})
	return done, path, err
}

// For returns the name of the workspace in a folder, and registers it if it may. Otherwise, if the caller
// named no folder, an empty name leaves the choice to the grant.
func For(ctx context.Context, conn *connection.Conn, f folder.Folder, mayRegister bool) (string, error) {
	known, err := conn.Workspaces(ctx)
	if err != nil {
		return "", err
	}
	for _, w := range known.Workspaces {
		if w.Path == f.Path && onThisHost(w) {
			return w.Name, nil
		}
	}
	userHome, _ := filepath.EvalSymlinks(os.Getenv("HOME"))
	tooWide := f.Path == "/" || f.Path == userHome
	switch {
	case !mayRegister && f.Named:
		return "", failure.WithNext(protocol.Problemf(protocol.ReasonNotFound,
			"%s is no workspace of yours; the operator can add it with: tenon workspace add NAME %s", f.Path, display.Command(f.Path)).At("workspace"),
			"tenon workspace list")
	case !mayRegister:
		return "", nil
	case tooWide && !f.Named:
		return "", failure.Invalid("dir", "the workspace would be all of %s; go to the project's folder, or if you mean it, pass -C %s", f.Path, display.Command(f.Path))
	}
	return register(ctx, conn, f.Path)
}

var notInName = lazy.Regexp(`[^a-z0-9_]+`)

// register adds a folder under its own name, and if that is taken, with a suffix that its path gives. Callers that
// race therefore ask for the same thing.
func register(ctx context.Context, conn *connection.Conn, path string) (string, error) {
	name := strings.Trim(notInName().ReplaceAllString(strings.ToLower(filepath.Base(path)), "-"), "-_")
	name = name[:min(len(name), 48)]
	if name == "" {
		name = "workspace"
	}
	_, err := connection.Ask[protocol.Recorded](ctx, conn, protocol.VerbWorkspaceAdd, protocol.Workspace{Name: name, Path: path})
	if failure.RefusedFor(err, protocol.ReasonNameInUse) {
		name += "-" + protocol.HashOf([]byte(path)).Hex()[:8]
		_, err = connection.Ask[protocol.Recorded](ctx, conn, protocol.VerbWorkspaceAdd, protocol.Workspace{Name: name, Path: path})
	}
	if err == nil {
		terminal.Note(display.In(display.Faint, "registered "+path+" as the workspace "+name))
	}
	return name, err
}

// Holding finds the innermost workspace that holds a path, and the path's place in it. The file itself may be gone.
// The name is empty if there is none.
func Holding(ctx context.Context, conn *connection.Conn, path string) (name, inside string, err error) {
	known, err := conn.Workspaces(ctx)
	if err != nil {
		return "", "", err
	}
	full := folder.WithoutLinks(folder.Absolute(path))
	for _, w := range known.Workspaces {
		rel, err := filepath.Rel(w.Path, full)
		if err != nil || !filepath.IsLocal(rel) || !onThisHost(w) {
			continue
		}
		nearer := rel == "." || len(rel) < len(inside)
		if name == "" || nearer {
			name, inside = w.Name, rel
		}
	}
	return name, inside, nil
}
