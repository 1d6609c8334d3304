package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/sandbox/toolchain"
)

// hintWindow is how much of the end of the output Hint reads.
const hintWindow = 64 << 10

var (
	networkFailure = regexp.MustCompile(`(?i)network is unreachable|could not resolve|temporary failure in name resolution|` +
		`name or service not known|no such host|EAI_AGAIN|ENOTFOUND|ENETUNREACH|dial (tcp|udp)|GOPROXY=off|offline mode|--offline`)
	refusedConnection = regexp.MustCompile(`(?i)connection refused|ECONNREFUSED|couldn't connect to server`)
	fileFailure       = regexp.MustCompile(`(?i)permission denied|no such file|not found|cannot (open|find|access)|can't open|ENOENT|EACCES`)
	writeFailure      = regexp.MustCompile(`(?i)read-only file system|EROFS|(cannot (create|touch|remove)|changing).*(permission denied|not permitted|no such file|nonexistent)`)
	packageFailure    = regexp.MustCompile(`Cannot find (module|package)|MODULE_NOT_FOUND|No module named|: (command )?not found`)
	variableFailure   = regexp.MustCompile(`(?i)not set|unset|unbound|required|missing|must be set|not defined|undefined|KeyError|environment variable|is empty`)
	pathWord          = regexp.MustCompile("'[^']+'|\"[^\"]+\"|[^\\s'\"`‘’:,;()<>\\[\\]]+")
	variableWord      = regexp.MustCompile(`\b[A-Z][A-Z0-9_]{2,}\b`)
)

// Hint reads a failed command's output (or a StartError's text), and returns a
// sentence that names the flag that would probably let it work, or "". The
// command wrote that output, so show the hint as advice and never act on it.
func Hint(output []byte, spec Spec) string {
	lines := strings.Split(string(output[max(0, len(output)-hintWindow):]), "\n")
	caller := parseEnv(spec.Environ)
	granted := slices.Concat(system, spec.Read, new(toolchain.Finder).Find(caller).Read, []string{"/proc", "/dev", spec.Dir, spec.Cache, spec.Scratch})
	for _, rule := range []func(string) string{
		func(line string) string { return pathHint(line, spec, granted) },
		func(line string) string { return packageHint(line, spec) },
		func(line string) string { return variableHint(line, spec, caller) },
		func(line string) string { return networkHint(line, spec) },
	} {
		for _, line := range lines {
			if hint := rule(line); hint != "" {
				return hint
			}
		}
	}
	return ""
}

func pathHint(line string, spec Spec, granted []string) string {
	writing := writeFailure.MatchString(line)
	if !writing && !fileFailure.MatchString(line) {
		return ""
	}
	// Last first: a line often starts with the name of the program that complains.
	for _, word := range slices.Backward(pathWord.FindAllString(line, -1)) {
		path := filepath.Clean(strings.Trim(word, `'"`))
		for _, work := range []string{insideRoot + "/work", spec.Dir} {
			path = strings.TrimPrefix(path, work+"/")
		}
		switch {
		case !filepath.IsAbs(path):
			if hint := depsHint(path, spec); hint != "" {
				return hint
			}
		case path == "/tmp", withinAny(path, []string{insideRoot, "/proc", "/dev", spec.Cache, spec.Scratch}):
		case writing && !strings.HasPrefix(line, word+":"):
			return fmt.Sprintf("%s is outside the workspace, and no flag makes it writable; use the workspace or $TMPDIR.", quote(path))
		case exists(path) && path != "/" && !withinAny(path, granted) && !withinAny(path, spec.Hide):
			return fmt.Sprintf("The command cannot see %s; to allow it, add --read %[1]s.", quote(path))
		}
	}
	return ""
}

// depsHint fits a path that the workspace has and the command's folder lacks.
func depsHint(rel string, spec Spec) string {
	if spec.Workspace == "" || !filepath.IsLocal(rel) || !exists(filepath.Join(spec.Workspace, rel)) ||
		slices.ContainsFunc(spec.Deps, func(d Bind) bool { return within(rel, filepath.Clean(d.Target)) }) {
		return ""
	}
	path := ""
	for part := range strings.SplitSeq(rel, "/") {
		path = filepath.Join(path, part)
		if there := filepath.Join(spec.Dir, path); !exists(there) || spec.Live && slices.Contains(spec.Hide, there) {
			return fmt.Sprintf("The command cannot see %s; if git ignores it, add --deps %[1]s.", quote(path))
		}
	}
	return ""
}

func packageHint(line string, spec Spec) string {
	if !packageFailure.MatchString(line) {
		return ""
	}
	for _, dir := range []string{"node_modules", ".venv", "venv", "vendor"} {
		if hint := depsHint(dir, spec); hint != "" {
			return hint
		}
	}
	return ""
}

func variableHint(line string, spec Spec, caller map[string]string) string {
	if !variableFailure.MatchString(line) {
		return ""
	}
	for _, name := range variableWord.FindAllString(line, -1) {
		_, given := parseEnv(spec.Env)[name]
		if caller[name] != "" && !given && !slices.Contains(spec.Grant, name) && name != "PATH" && name != "HOME" {
			return fmt.Sprintf("The command does not get $%s; to pass it, add --env %[1]s.", name)
		}
	}
	return ""
}

func networkHint(line string, spec Spec) string {
	switch {
	case spec.Remote:
	case refusedConnection.MatchString(line):
		return "The command cannot reach servers that it did not start; if it needs one, add --allow remote."
	case networkFailure.MatchString(line):
		return "The command has no network; to allow it, add --allow remote."
	}
	return ""
}

// HostFiles lists the existing regular files that argv names by absolute path,
// also as --flag=PATH, outside the system folders. A command can read them only
// if they are in Spec.Read.
func HostFiles(argv []string) []string {
	var files []string
	for _, arg := range argv {
		if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			arg = value
		}
		path := filepath.Clean(arg)
		info, err := os.Stat(path)
		if err == nil && filepath.IsAbs(path) && info.Mode().IsRegular() &&
			!withinAny(path, system) && !withinAny(path, []string{"/proc", "/sys", "/dev"}) && !slices.Contains(files, path) {
			files = append(files, path)
		}
	}
	return files
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return dir != "" && within(path, dir) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

var plainWord = regexp.MustCompile(`^[\w./@+=-]+$`)

// quote keeps a path one word when pasted into a shell, and inert on a terminal.
func quote(path string) string {
	if plainWord.MatchString(path) {
		return path
	}
	printable := strconv.Quote(path)
	return "'" + strings.ReplaceAll(printable[1:len(printable)-1], "'", `'\''`) + "'"
}
