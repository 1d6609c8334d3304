package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tenon-runtime/tenon/shared/command/sandbox/toolchain"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// hintWindow is how much of the end of the output Hint reads.
const hintWindow = 64 << 10

var colour = lazy.Regexp("\x1b\\[[0-9;]*m")

// hinter holds what a complaint is compared with. A hint needs both a tool's
// own words for a lack, and a sign that the user's shell would not have it.
type hinter struct {
	Spec
	shell    map[string]string // the caller's variables
	given    map[string]string // the command's
	readable []string
}

// Hint reads a failed command's output (or a StartError's text), and returns a
// sentence that says what would probably let it work, or "". The command wrote
// that output, so show the hint as advice and never act on it.
func Hint(output []byte, spec Spec) string {
	text := colour().ReplaceAllString(string(output[max(0, len(output)-hintWindow):]), "")
	h := newHinter(spec)
	for _, rule := range []func(line string) string{h.downloadHint, h.pathHint, h.packageHint, h.variableHint, h.networkHint} {
		for line := range strings.Lines(text) {
			if hint := rule(strings.TrimSpace(line)); hint != "" {
				return hint
			}
		}
	}
	return ""
}

func newHinter(spec Spec) hinter {
	shell, at := spec.caller(), places{Work: spec.Dir}
	tools := new(toolchain.Finder).Find(shell, spec.granted()...)
	tools, _ = tools.Prepare(spec.toolchainRun(at, at)) // after a fault, nothing ran
	return hinter{
		Spec: spec, shell: shell,
		given:    parseEnv(environment(spec, shell, tools, at, relocation{})),
		readable: slices.Concat(system, spec.Read, tools.Read),
	}
}

// variableFailures are the ways to say that a variable is absent. Each captures its name.
var variableFailures = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	parts := strings.NewReplacer(
		"NAME", `["'`+"`"+`$]?\b([A-Z][A-Z0-9_]{2,})\b["'`+"`"+`]?`,
		"VARIABLE", `(?i:env(?:ironment)?[ -]var(?:iable)?s?)`,
	)
	for _, pattern := range []string{
		`NAME: (?:unbound variable|parameter (?:null or )?not set)`,
		`KeyError: NAME`,
		`NAME (?:is |was )?(?:not set|unset|required)\b`,
		`NAME (?:must|needs to) be set`,
		`NAME VARIABLE (?:is |was )?(?:not set|not defined|not found|required|missing|empty|must be set)`,
		`VARIABLE NAME (?:is |was )?(?:not defined|not found|missing|empty)`,
		`(?i:missing|required|undefined) VARIABLE:? NAME`,
		`VARIABLE (?:not found|not set|missing): NAME`,
	} {
		patterns = append(patterns, regexp.MustCompile(parts.Replace(pattern)))
	}
	return patterns
})

func (h hinter) variableHint(line string) string {
	for _, pattern := range variableFailures() {
		for _, match := range pattern.FindAllStringSubmatch(line, -1) {
			name := match[1]
			if _, given := h.given[name]; !given && h.shell[name] != "" {
				return "The command does not get $" + name + "; to pass it, add --env " + name + "."
			}
		}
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

var plainWord = lazy.Regexp(`^[\w./@+=-]+$`)

// quote keeps a path one word when pasted into a shell, and inert on a terminal.
func quote(path string) string {
	if plainWord().MatchString(path) {
		return path
	}
	printable := strconv.Quote(path)
	return "'" + strings.ReplaceAll(printable[1:len(printable)-1], "'", `'\''`) + "'"
}
