package toolchain

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"
)

// maxFile bounds a file of settings or versions. A larger one counts as absent.
const maxFile = 16 << 20

// user is the caller's account, as its environment describes it.
type user struct {
	env  map[string]string
	home string   // without links; empty if there is none
	path []string // the absolute entries of PATH
}

func newUser(env map[string]string) user {
	u := user{env: env}
	if filepath.IsAbs(env["HOME"]) {
		u.home = resolved(env["HOME"])
	}
	for _, dir := range filepath.SplitList(env["PATH"]) {
		if filepath.IsAbs(dir) {
			u.path = append(u.path, dir)
		}
	}
	return u
}

// locate returns where the user has a tool's folder, or "".
func (u user) locate(f folder) string {
	if dir := u.env[f.variable]; dir != "" || u.home == "" {
		return dir
	}
	for start, variable := range xdgFolders {
		if rest, ok := strings.CutPrefix(f.standard, start); ok && filepath.IsAbs(u.env[variable]) {
			return filepath.Join(u.env[variable], rest)
		}
	}
	return filepath.Join(u.home, f.standard)
}

// hasAny reports whether one of the programs is on PATH.
func (u user) hasAny(programs ...string) bool {
	return slices.ContainsFunc(programs, func(program string) bool {
		return slices.ContainsFunc(u.path, func(dir string) bool { return exists(filepath.Join(dir, program)) })
	})
}

// isVersionFile reports whether path is a file that may be shown whole. A change
// can leave a link to any of the user's files under such a name, so outside the
// home folder itself a link counts only if its target has the same name.
func (u user) isVersionFile(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	return filepath.Dir(path) == u.home || filepath.Base(resolved(path)) == filepath.Base(path)
}

// readText returns a regular file's text without a byte order mark, or "".
func readText(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe must not hold the run up
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(file, maxFile))
	return strings.TrimPrefix(string(data), "\ufeff")
}

// readTOML decodes a file, of which a missing one is empty.
func readTOML(path string, into any) error {
	if toml.Unmarshal([]byte(readText(path)), into) != nil {
		return &unreadableError{path}
	}
	return nil
}

// unreadableError leaves out the parser's words, which can quote a secret.
type unreadableError struct{ path string }

func (e *unreadableError) Error() string {
	return e.path + " chooses tool versions, and is not valid; mend it, or move it away"
}

// words returns the fields of each line that has any, without comments.
func words(text string) [][]string {
	var lines [][]string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 0 {
			lines = append(lines, fields)
		}
	}
	return lines
}

// parents lists the folders above dir, nearest first.
func parents(dir string) []string {
	var dirs []string
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
