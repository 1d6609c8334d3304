package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/starter"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// An order is a task as the command line and its file state it, before anything is sent.
type order struct {
	spec   protocol.TaskSpec
	folder folder
	origin
}

// origin is the file that a task or a directive came from, if any.
type origin struct {
	file  string
	lines taskfile.Lines
}

// blame adds the file and the line to a complaint about a field that the file gave.
func (o origin) blame(err error) error {
	if bad, ok := errors.AsType[*protocol.Invalid](o.lines.Locate(err)); ok && bad.Line > 0 {
		return fmt.Errorf("%s: %w", o.file, bad)
	}
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok && o.lines[refusal.Field] > 0 {
		refusal.Line = o.lines[refusal.Field]
		return fmt.Errorf("%s: line %d: %w", o.file, refusal.Line, refusal)
	}
	return err
}

// open opens a file that the caller named, or stdin for "-".
func open(name, field string) (io.ReadCloser, error) {
	if name == "-" {
		if isTerminal(os.Stdin) {
			note("reading from the terminal; end with Ctrl-D")
		}
		return io.NopCloser(os.Stdin), nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, invalid(field, "%v", err)
	}
	return f, nil
}

func readSpec[Spec any](name string, read func(io.Reader) (Spec, taskfile.Lines, error)) (spec Spec, from origin, err error) {
	f, err := open(name, "")
	if err != nil {
		return spec, from, err
	}
	defer f.Close()
	if from.file = name; name == "-" {
		from.file = "stdin"
	}
	if spec, from.lines, err = read(f); err != nil {
		err = fmt.Errorf("%s: %w", from.file, err)
	}
	return spec, from, err
}

func (f *runFlags) order(flags *pflag.FlagSet, args []string) (o order, err error) {
	files, words := args, []string(nil)
	if dash := flags.ArgsLenAtDash(); dash >= 0 {
		files, words = args[:dash], args[dash:]
	}
	if o, err = f.start(files, len(words) > 0); err != nil {
		return o, err
	}
	if err := f.propose(&o, words); err != nil {
		return o, err
	}
	if err := f.apply(flags, &o); err != nil {
		return o, err
	}
	if !proposes(o.spec) && o.spec.Drive != protocol.DriveManual {
		return o, invalid("agent", "nothing would make a change; put an agent's command after --, or give --model, --patch, "+
			"or a task file with one of agent, model, patch, files and command")
	}
	return o, o.validate()
}

// start finds the folder to work in, and reads the task file.
func (f *runFlags) start(files []string, hasCommand bool) (o order, err error) {
	if f.dir != "" && f.spec.Workspace != "" {
		return o, invalid("workspace", "-C and --workspace each say where to work; give one of them")
	}
	if o.folder, err = findFolder(f.dir); err != nil {
		return o, err
	}
	err = f.load(&o, files, hasCommand)
	if f.dir != "" {
		o.spec.Workspace = ""
	}
	return o, err
}

func proposes(s protocol.TaskSpec) bool {
	return s.Supplied() || len(s.Agent) > 0 || len(s.Command) > 0 || s.Model != ""
}

// load reads the task file that the command line names, or else the workspace's own.
func (f *runFlags) load(o *order, files []string, hasCommand bool) (err error) {
	if len(files) > 0 {
		_, missing := os.Stat(files[0])
		looksLikeCommand := errors.Is(missing, fs.ErrNotExist) && files[0] != "-" && !strings.Contains(files[0], ".")
		if len(files) > 1 && hasCommand {
			return invalid("", "%.80q is one word too many before --; quote a pattern or a check, so that the shell leaves it whole", files[1])
		} else if !hasCommand && (len(files) > 1 || looksLikeCommand) {
			return invalid("", "before -- goes one task file at most; for an agent, write: tenon run -- %s", display.Command(files...))
		}
		o.spec, o.origin, err = readSpec(files[0], taskfile.Task)
		return err
	}
	if f.noFile || f.spec.Workspace != "" {
		return nil
	}
	err = o.loadOwnFile()
	if hasCommand || f.patch != "" {
		o.spec.Agent, o.spec.Patch, o.spec.PatchBase64, o.spec.Files = nil, "", nil, nil
	}
	if f.patch != "" || f.live {
		o.spec.Model, o.spec.Tries = "", 0
	}
	return err
}

// loadOwnFile reads the task file in the order's folder, if there is one, and says so.
func (o *order) loadOwnFile() (err error) {
	name := shortPath(filepath.Join(o.folder.path, starter.FileName))
	if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if o.spec, o.origin, err = readSpec(name, taskfile.Task); err != nil {
		return err
	}
	if field := beyondWorkspace(o.spec); field != "" {
		return withNext(o.blame(invalid(field, "reaches beyond this workspace, so the file counts only when you name it; read it first")),
			"tenon run "+display.Command(name)+" -- AGENT COMMAND")
	}
	note(display.In(display.Faint, "using "+name+summary(o.spec)))
	return nil
}

// beyondWorkspace names a field that reaches past the workspace's own stage. A file that came with a clone, or that
// an agent wrote, must not be able to grant itself the network or the caller's secrets.
func beyondWorkspace(s protocol.TaskSpec) string {
	outward := func(c protocol.Capability) bool {
		return c == protocol.CapRemote || c == protocol.CapDestructive || c == protocol.CapVersionControl
	}
	switch {
	case slices.ContainsFunc(s.Allow, outward):
		return "allow"
	case slices.ContainsFunc(s.AlsoAllow, outward):
		return "also_allow"
	case len(s.Read) > 0:
		return "read"
	case len(s.Env) > 0:
		return "env"
	case len(s.Command) > 0:
		return "command"
	case len(s.Agent) > 0 && len(hostFiles(s)) > 0:
		return "agent"
	case s.Workspace != "":
		return "workspace"
	default:
		return ""
	}
}

func summary(s protocol.TaskSpec) string {
	text := " (" + display.Count(len(s.Checks), "check") + ", " + display.Count(len(s.Protect)+len(s.ProtectExisting), "protected pattern")
	if slices.Contains(s.Accept, protocol.Auto) {
		text += ", accept: auto"
	}
	if s.Land == protocol.LandBeforeAccept {
		text += ", land: before-accept"
	}
	return text + ")"
}

// propose sets where the change comes from.
func (f *runFlags) propose(o *order, words []string) error {
	if len(words) > 0 {
		words[0] = o.folder.program(words[0])
	}
	switch {
	case f.live && len(words) == 0 && len(o.spec.Command) == 0:
		return invalid("live", "needs a command: tenon run --live -- COMMAND")
	case len(words) == 0:
	case f.live:
		o.spec.Command = words
		o.lines.Forget("command")
	default:
		o.spec.Agent = words
		o.lines.Forget("agent")
	}
	if f.patch == "" {
		return nil
	}
	file, err := open(f.patch, "patch")
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, protocol.MaxRequestBytes+1))
	switch {
	case err != nil:
		return invalid("patch", "%v", err)
	case len(data) == 0:
		return invalid("patch", "%s is empty", f.patch)
	case len(data) > protocol.MaxRequestBytes:
		return invalid("patch", "%s is larger than %d MiB; split it, or apply it as an agent: tenon run -- git apply %s",
			f.patch, protocol.MaxRequestBytes>>20, display.Command(absolute(f.patch)))
	}
	o.spec.Patch, o.spec.PatchBase64 = string(data), nil
	o.lines.Forget("patch")
	return nil
}
