package harness

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// script is one running script's own state.
type script struct {
	*user
	noAudit bool
}

type scriptKey struct{}

func scriptOf(ts *testscript.TestScript) *script { return ts.Value(scriptKey{}).(*script) }

// Scripts runs the testscript files in dir, side by side. The package comment lists their commands.
func Scripts(t *testing.T, dir string, options ...Option) {
	t.Helper()
	testscript.Run(t, Params(dir, options...))
}

// Params returns what [Scripts] runs, for a test that adds commands or set-up of its own.
func Params(dir string, options ...Option) testscript.Params {
	c := configure(options)
	return testscript.Params{
		Dir: dir, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			s := &script{user: newUser(env.T().(testing.TB), c), noAudit: c.noAudit}
			env.Vars, env.Values[scriptKey{}] = append(env.Vars, s.env...), s
			env.Defer(s.finish)
			return os.Remove(filepath.Join(env.WorkDir, ".tmp")) // TMPDIR is elsewhere, so $WORK can be a workspace
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"tenon": cmdTenon, "json": cmdJSON,
			"exits": plain(2, "CODE PROGRAM ARG...", cmdExits), "capture": plain(1, "NAME [PATH]", cmdCapture),
			"eventually": plain(3, "PATH VALUE PROGRAM ARG...", cmdEventually),
			"repo": plain(0, "[DIR]", func(ts *testscript.TestScript, args []string) {
				scriptOf(ts).Repo(ts.MkAbs(append(args, ".")[0]))
			}),
			"noaudit": plain(0, "", func(ts *testscript.TestScript, _ []string) { scriptOf(ts).noAudit = true }),
		},
	}
}

func (s *script) finish() {
	if _, err := os.Stat(s.path("home")); err != nil {
		return
	}
	if !s.noAudit && !s.t.Failed() {
		s.audit()
	}
	if out := s.Tenon("", "down"); out.Exit != 0 && !s.noAudit {
		s.t.Errorf("at the end of the script, tenon down exited %d:\n%s", out.Exit, out.Stderr)
	}
	if s.t.Failed() {
		logs, _ := filepath.Glob(s.path("home", "run", "*.log"))
		for _, log := range logs {
			logEnd(s.t, log)
		}
	}
}

// plain makes a command that takes no ! and at least some arguments.
func plain(least int, usage string, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes no ! and the arguments: %s", usage)
		}
		run(ts, args)
	}
}

func exitCode(ts *testscript.TestScript, argv []string) int {
	err := ts.Exec(argv[0], argv[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func cmdTenon(ts *testscript.TestScript, negated bool, args []string) {
	if code := exitCode(ts, append([]string{"tenon"}, args...)); (code != 0) != negated {
		ts.Fatalf("tenon exited %d", code)
	}
}

func cmdExits(ts *testscript.TestScript, args []string) {
	if code := exitCode(ts, args[1:]); strconv.Itoa(code) != args[0] {
		ts.Fatalf("%s exited %d, want %s", args[1], code, args[0])
	}
}

func cmdJSON(ts *testscript.TestScript, negated bool, args []string) {
	match := len(args) > 0 && args[0] == "-match"
	if match {
		args = args[1:]
	}
	if len(args) == 0 || len(args)%2 != 0 {
		ts.Fatalf("usage: json [-match] PATH VALUE...")
	}
	for pair := range slices.Chunk(args, 2) {
		got, err := field(ts.ReadFile("stdout"), pair[0])
		if negated && errors.Is(err, errNoField) {
			continue
		}
		ts.Check(err)
		same := got == pair[1]
		if match {
			same, err = regexp.MatchString(pair[1], got)
			ts.Check(err)
		}
		if same == negated {
			ts.Fatalf("%s is %q, against %q", pair[0], got, pair[1])
		}
	}
}

func cmdCapture(ts *testscript.TestScript, args []string) {
	value, err := field(ts.ReadFile("stdout"), append(args, "task")[1])
	ts.Check(err)
	ts.Setenv(args[0], value)
}

func cmdEventually(ts *testscript.TestScript, args []string) {
	Eventually(scriptOf(ts).t, args[0]+" is "+args[1], func() bool {
		exitCode(ts, args[2:])
		got, err := field(ts.ReadFile("stdout"), args[0])
		return err == nil && got == args[1]
	})
}
