package cli

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// A folder is where the caller means to work. Its path is absolute and free of links.
type folder struct {
	path  string
	named bool // with -C
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}

// shortPath returns path as it is seen from the current folder.
func shortPath(path string) string {
	if here, err := filepath.EvalSymlinks(absolute(".")); err == nil {
		if rel, err := filepath.Rel(here, path); err == nil && len(rel) < len(path) {
			return rel
		}
	}
	return path
}

// withoutLinks resolves the folders above path, as far as they exist. It leaves the last name as it is.
func withoutLinks(path string) string {
	dir := filepath.Dir(path)
	if dir == path {
		return path
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		resolved = withoutLinks(dir)
	}
	return filepath.Join(resolved, filepath.Base(path))
}

func realFolder(dir, field string) (string, error) {
	path, err := filepath.EvalSymlinks(absolute(dir))
	if err != nil {
		return "", invalid(field, "there is no folder %s: %v", dir, err)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", invalid(field, "%s is not a folder", dir)
	}
	return path, nil
}

// findFolder returns dir, or with none the git root here, or else this folder.
func findFolder(dir string) (folder, error) {
	if dir != "" {
		path, err := realFolder(dir, "dir")
		return folder{path, true}, err
	}
	path, err := realFolder(".", "dir")
	if repo, _, found := gitrepo.Find(path); err == nil && found {
		path = repo.Top
	}
	return folder{path: path}, err
}

// ignored lists the paths in the folder that git ignores. A folder stands for all that is in it.
func (f folder) ignored(ctx context.Context) ([]string, error) {
	repo, prefix, found := gitrepo.Find(f.path)
	if !found {
		return nil, nil
	}
	out, err := repo.Run(ctx, nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, path := range gitrepo.Fields(out) {
		if inside, ok := strings.CutPrefix(path, prefix); ok && inside != "" {
			paths = append(paths, strings.TrimSuffix(inside, "/"))
		}
	}
	return paths, nil
}

// program returns a path such as ../agent.sh, typed here, as a command that starts in the folder must spell it.
func (f folder) program(typed string) string {
	if filepath.IsAbs(typed) || !strings.Contains(typed, "/") {
		return typed
	}
	if _, err := os.Stat(filepath.Join(f.path, typed)); err == nil && filepath.IsLocal(typed) {
		return typed
	}
	path := withoutLinks(absolute(typed))
	if _, err := os.Stat(path); err != nil {
		return typed
	}
	if rel, err := filepath.Rel(f.path, path); err == nil && filepath.IsLocal(rel) {
		return "./" + rel
	}
	return path
}

func (s *session) workspaces(ctx context.Context) (protocol.WorkspaceList, error) {
	return ask[protocol.WorkspaceList](ctx, s, protocol.VerbWorkspaceList, protocol.Empty{})
}

func onThisHost(w protocol.Workspace) bool { return w.Host == "" || w.Host == protocol.LocalHost }

// workspaceFor returns the name of the workspace in a folder, and registers it if it may. Otherwise, if the caller
// named no folder, an empty name leaves the choice to the grant.
func (s *session) workspaceFor(ctx context.Context, f folder, mayRegister bool) (string, error) {
	known, err := s.workspaces(ctx)
	if err != nil {
		return "", err
	}
	for _, w := range known.Workspaces {
		if w.Path == f.path && onThisHost(w) {
			return w.Name, nil
		}
	}
	userHome, _ := filepath.EvalSymlinks(os.Getenv("HOME"))
	switch {
	case !mayRegister && f.named:
		return "", withNext(protocol.Problemf(protocol.ReasonNotFound,
			"%s is no workspace of yours; the operator can add it with: tenon workspace add NAME %s", f.path, display.Command(f.path)).At("workspace"),
			"tenon workspace list")
	case !mayRegister:
		return "", nil
	case !f.named && (f.path == "/" || f.path == userHome):
		return "", invalid("dir", "the workspace would be all of %s; go to the project's folder, or if you mean it, pass -C %s", f.path, display.Command(f.path))
	}
	return s.register(ctx, f.path)
}

var notInName = regexp.MustCompile(`[^a-z0-9_]+`)

// register adds a folder under its own name, and if that is taken, with a suffix that its path gives. Callers that
// race therefore ask for the same thing.
func (s *session) register(ctx context.Context, path string) (string, error) {
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(filepath.Base(path)), "-"), "-_")
	if name = name[:min(len(name), 48)]; name == "" {
		name = "workspace"
	}
	_, err := ask[protocol.Recorded](ctx, s, protocol.VerbWorkspaceAdd, protocol.Workspace{Name: name, Path: path})
	if refusedFor(err, protocol.ReasonNameInUse) {
		name += "-" + protocol.HashOf([]byte(path)).Hex()[:8]
		_, err = ask[protocol.Recorded](ctx, s, protocol.VerbWorkspaceAdd, protocol.Workspace{Name: name, Path: path})
	}
	if err == nil {
		note(display.In(display.Faint, "registered "+path+" as the workspace "+name))
	}
	return name, err
}
