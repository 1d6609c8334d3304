package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

var (
	readFailure  = lazy.Regexp(`(?i:permission denied|no such file|not found|cannot (open|find|access)|can't open|failed to read)|\b(ENOENT|EACCES)\b`)
	readOnly     = lazy.Regexp(`(?i:read-only file system)|\bEROFS\b`)
	writeFailure = lazy.Regexp(`(?i)(cannot (create|touch|remove)|changing).*(permission denied|not permitted|no such file|nonexistent)`)
	pathWord     = lazy.Regexp("'[^']+'|\"[^\"]+\"|[^\\s'\"`‘’:,;()<>\\[\\]]+")
)

func (h hinter) pathHint(line string) string {
	writing := readOnly().MatchString(line) || writeFailure().MatchString(line)
	if !writing && !readFailure().MatchString(line) {
		return ""
	}
	// Last first: a line often starts with the name of the program that complains.
	for _, path := range slices.Backward(h.pathsIn(line)) {
		switch {
		case !filepath.IsAbs(path):
			if hint := h.depsHint(path); hint != "" {
				return hint
			}
		case path == "/tmp", withinAny(path, []string{insideRoot, "/proc", "/dev", h.Cache, h.Scratch}):
		case writing && !strings.HasPrefix(line, path+":"):
			if readOnly().MatchString(line) || unix.Access(filepath.Dir(path), unix.W_OK) == nil {
				return fmt.Sprintf("%s is outside the workspace, and no flag makes it writable; use the workspace or $TMPDIR.", quote(path))
			}
		case h.mayAdviseReading(path):
			return fmt.Sprintf("The command cannot see %s; to allow it, add --read %[1]s.", quote(path))
		}
	}
	return ""
}

// pathsIn lists the words that a line uses as paths. Those in the command's folder, by any of its names, are relative.
func (h hinter) pathsIn(line string) []string {
	var paths []string
	for _, at := range pathWord().FindAllStringIndex(line, -1) {
		word := line[at[0]:at[1]]
		plain := !strings.ContainsAny(word, `/.'"`) && (at[0] == 0 || !strings.HasPrefix(line[at[1]:], ":"))
		if plain || strings.HasPrefix(word, "//") { // prose, or the rest of a URL
			continue
		}
		path := filepath.Clean(strings.Trim(word, `'"`))
		for _, work := range []string{insideWork, h.Dir, h.Workspace} {
			if work != "" && within(path, work) && !withinAny(path, []string{h.Cache, h.Scratch}) {
				path, _ = filepath.Rel(work, path)
			}
		}
		paths = append(paths, path)
	}
	return paths
}

// mayAdviseReading reports whether the user can read a path that the command could not, and --read is the remedy.
// It never is for the workspace or a folder above it, where a check would find old code or other projects.
func (h hinter) mayAdviseReading(path string) bool {
	actual, err := filepath.EvalSymlinks(path)
	if err != nil || unix.Access(actual, unix.R_OK) != nil || withinAny(path, h.readable) {
		return false
	}
	for _, p := range []string{path, actual} {
		if p == "/" || withinAny(p, h.Hide) {
			return false
		}
		for _, work := range []string{h.Workspace, h.Dir} {
			if work != "" && (within(p, work) || within(work, p)) {
				return false
			}
		}
	}
	return true
}

// depsHint fits a path that the workspace has and the command's folder lacks.
func (h hinter) depsHint(rel string) string {
	if h.Workspace == "" || !filepath.IsLocal(rel) || !exists(filepath.Join(h.Workspace, rel)) ||
		slices.ContainsFunc(slices.Concat(h.Deps, h.Products), func(d Bind) bool { return within(rel, filepath.Clean(d.Target)) }) {
		return ""
	}
	path := ""
	for part := range strings.SplitSeq(rel, "/") {
		path = filepath.Join(path, part)
		if part == ".git" {
			return ""
		}
		if there := filepath.Join(h.Dir, path); !exists(there) || h.Live && slices.Contains(h.Hide, there) {
			return fmt.Sprintf("The command cannot see %s; if git ignores it, add --deps %[1]s.", quote(path))
		}
	}
	return ""
}

// missingPackages pair a tool's words for an absent package with the places where a project installs it.
var missingPackages = []struct {
	failure func() *regexp.Regexp
	places  []string // globs, in which NAME is what the failure captures
}{
	{
		lazy.Regexp(`(?:Cannot find (?:module|package)|Failed to resolve import|Could not resolve) ['"]((?:@[\w.-]+/)?\w[\w.-]*)`),
		[]string{"node_modules/NAME"},
	},
	{
		lazy.Regexp(`No module named '?(\w+)`),
		[]string{"*venv/lib/*/site-packages/NAME", "*venv/lib/*/site-packages/NAME[.-]*"},
	},
	{
		lazy.Regexp(`(?:^|[ "])(\w[\w.-]*)"?: (?:(?:command )?not found|[Nn]o such file or directory)`),
		[]string{"node_modules/.bin/NAME", "*venv/bin/NAME", "vendor/bin/NAME"},
	},
}

// packageHint fits a package that is installed in the workspace: at its top, or above a file that the line names.
func (h hinter) packageHint(line string) string {
	for _, missing := range missingPackages {
		match := missing.failure().FindStringSubmatch(line)
		if match == nil || h.Workspace == "" {
			continue
		}
		for _, dir := range append(h.foldersAbovePathsIn(line), ".") {
			for _, place := range missing.places {
				found, _ := fs.Glob(os.DirFS(filepath.Join(h.Workspace, dir)), strings.Replace(place, "NAME", match[1], 1))
				if len(found) > 0 {
					return h.depsHint(filepath.Join(dir, found[0]))
				}
			}
		}
	}
	return ""
}

func (h hinter) foldersAbovePathsIn(line string) []string {
	var dirs []string
	for _, path := range h.pathsIn(line) {
		for dir := filepath.Dir(path); dir != "." && filepath.IsLocal(dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
