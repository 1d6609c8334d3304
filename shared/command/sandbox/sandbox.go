// Package sandbox runs a command so that it can change only its work folder,
// and see only the system, its toolchains and what it was granted. It is not
// public API. docs/containment.md states what each level holds and leaves open.
//
// [Sandbox.Run] starts the running binary again as a supervisor, which builds
// the sandbox, starts the command, and ends its descendants. So every main and
// TestMain that runs commands must call [Init] first.
//
// Landlock is called through x/sys, not go-landlock. That library restricts every
// thread, and the supervisor must stay outside. It can also just build a ruleset,
// but its rules follow links and fail on a path that the user may not open. Even
// its bare system calls link libpsx, which is C wherever cgo is on.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/tenon-runtime/tenon/shared/command/sandbox/toolchain"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// The limits of one run. A Spec can set the first three.
const (
	DefaultTimeout      = time.Hour
	DefaultMaxOutput    = 1 << 30
	DefaultMaxProcesses = 2048
	maxPaths            = 20000 // shown, or hidden inside what is shown
)

// Spec describes one run. Only Argv and Dir are required. Host paths are absolute.
type Spec struct {
	Argv []string // Argv[0] is looked up inside the sandbox
	Dir  string   // the writable work folder: a stage, or with Live the workspace
	Live bool     // Dir keeps its host path, and at level full its .git is read-only
	// Workspace is the live folder that a stage copies, free of links. The command
	// cannot read it. At level full, Dir appears in its place. At the others, its
	// path is changed to Dir's in the arguments, the variables and the deps.
	Workspace string

	// Cache is a writable folder that outlives the run, made if missing. Without
	// it, caches start cold.
	Cache string
	// Warm is a folder that the cache starts as, and that the command cannot change.
	Warm string
	// Copies is where private copies of deps wait for the next run in Dir, which
	// renews only what differs. It must be on Dir's file system, and this run's
	// alone. Without it, they are made afresh.
	Copies string
	// Copied is told how many bytes the run's private copies hold.
	Copied func(bytes int64)
	// Scratch is where the private home and temp folders are made, and removed
	// after the run. Only a killed worker leaves them. Default: os.TempDir().
	Scratch string
	// RunID tells this run's folder in Scratch from all others, so that
	// [Sandbox.Home] can be known beforehand. Default: a random one.
	RunID string
	// HomeFiles seeds the private home, by relative path. A .gitconfig with an
	// identity is there unless this replaces it.
	HomeFiles map[string][]byte

	Read []string // host paths to read at the same path; missing ones are left out
	// Deps are host paths to show inside Dir; missing ones are left out. What a
	// command in a stage writes there is thrown away. A live one can only read them.
	Deps []Bind
	// Products are deps that are never mounted, so that a command can remove them.
	Products []Bind
	// Packages are host folders of downloads, by the variable that leads a tool there. Writes are thrown away, as in deps.
	Packages map[string]string
	// Lent are links in Dir through which the command can read a host folder.
	Lent []Bind
	// Hide lists paths that stay unreadable even if Read names them or a parent.
	// Dir, Cache and the sources of binds may lie beneath one, and still work.
	Hide []string
	// Ignored lists what git ignores in the workspace. A version file there still chooses the toolchain.
	Ignored []string

	// Environ is the caller's environment, as NAME=value. It locates toolchains;
	// only PATH and the names in Grant reach the command.
	Environ []string
	Grant   []string
	Env     []string // extra NAME=value, which win over all others
	// HomeEnv sets each variable to the path, as the command sees it, of a file
	// in the private home: {"TENON_FEEDBACK": "feedback.txt"}.
	HomeEnv map[string]string

	Umask *int // default: this process's

	Remote  bool     // share the host's network
	Gateway *Gateway // reachable with or without Remote
	// Net lists the hosts that the command reaches through a proxy. With Remote, or at level none, it has no proxy.
	Net []string
	// Registries tells the command of the caller's package registries that are in Net.
	Registries bool

	Timeout      time.Duration
	MaxOutput    int64 // bytes, both streams together; the command is ended past it
	MaxProcesses int
	MaxMemory    int64 // bytes that its processes hold together; 0 is no limit
	MaxDisk      int64 // bytes in the files that it makes or changes; 0 is no limit
	// Overfilled is called if the command was ended for the disk that it took.
	Overfilled func()

	// Timed is called as the command starts, and its result as it has ended. Result.Duration lies around the two.
	Timed func() (ended func())

	// Stdout gets both streams, in order, unless Stderr is set. Writes never
	// overlap, and none comes after Run returns. Stdin is empty.
	Stdout, Stderr io.Writer

	trial *trial // set by the probe
}

// Bind shows the host path Source at the relative path Target in the work folder.
// Whatever Run makes there for a dep is removed after the run. A dep is left out
// if Target is or passes a link, or Source links to a hidden path.
type Bind struct{ Source, Target string }

// Limit names a bound that ended a command.
type Limit string

// The bounds, apart from time.
const (
	LimitOutput    Limit = "output"
	LimitProcesses Limit = "processes"
	LimitMemory    Limit = "memory"
	LimitDisk      Limit = "disk"
	LimitRoom      Limit = "room" // the disk that holds Scratch was nearly full
)

func (l Limit) Error() string { return "past the limit of " + string(l) }

// Result says how a command ended.
type Result struct {
	Level    protocol.Containment // set even when Run returns an error
	ExitCode int                  // -1 if the command did not exit by itself
	Signal   syscall.Signal       // what ended it, or 0
	TimedOut bool
	Exceeded Limit // empty unless that bound ended it
	Duration time.Duration
	Net      protocol.Traffic
}

// UncontainedError is Run's refusal at level none. Nothing ran.
type UncontainedError struct{ Support Support }

func (e *UncontainedError) Error() string {
	return fmt.Sprintf("commands cannot be contained here: %s; %s", e.Support.Reason, e.Support.Remedy)
}

// StartError means that the sandbox worked but the program could not start.
// It wraps the errno: fs.ErrNotExist and fs.ErrPermission match.
type StartError struct {
	Program string
	Err     error
}

func (e *StartError) Error() string { return fmt.Sprintf("cannot start %q: %v", e.Program, e.Err) }
func (e *StartError) Unwrap() error { return e.Err }

// ErrSetup is wrapped by errors from building the sandbox. Nothing ran.
var ErrSetup = errors.New("cannot set up the sandbox")

// Options are the operator's choices.
type Options struct {
	Max       protocol.Containment // the highest level to use; empty means full
	AllowNone bool                 // run commands even at level none
}

// Sandbox runs commands at one level. It is safe for concurrent use.
type Sandbox struct {
	allowNone  bool
	maxABI     int // lets tests use Landlock as an older kernel has it
	support    func() Support
	secrets    func() []string
	toolchains toolchain.Finder
}

// New returns a Sandbox, which probes the host once, on first use.
func New(o Options) *Sandbox {
	return &Sandbox{
		allowNone: o.AllowNone,
		support:   sync.OnceValue(func() Support { return probeOnce(o.Max) }),
		secrets:   sync.OnceValue(systemSecrets),
	}
}

// Support reports the level in force, and why it is not higher.
func (s *Sandbox) Support() Support { return s.support() }

// Home returns the private home as the command of spec will see it. The spec
// needs a RunID, and a Scratch that is absolute and free of links.
func (s *Sandbox) Home(spec Spec) string {
	if s.support().Level == protocol.ContainmentFull {
		return insideRoot + "/home"
	}
	return spec.RunFolder() + "/home"
}

// WorkFolder returns spec's Dir, which must be free of links, as the command will see it.
func (s *Sandbox) WorkFolder(spec Spec) string { return workFolder(s.support().Level, spec, spec.Dir) }

// Identity returns the user and the group that a command has, and sees on the files of this process's.
func (s *Sandbox) Identity() (uid, gid int) { return identity(s.support().Level) }

// Check returns the *UncontainedError that Run would return, or nil.
func (s *Sandbox) Check() error {
	if sup := s.support(); sup.Level == protocol.ContainmentNone && !s.allowNone {
		return &UncontainedError{sup}
	}
	return nil
}

// Run runs the command, and returns once it and all its descendants are gone.
// A command that fails, times out or passes a bound is a Result, not an error.
// After an *UncontainedError, a *StartError or ErrSetup, nothing ran. After any
// other error, such as the context's, the command may have run.
func (s *Sandbox) Run(ctx context.Context, spec Spec) (Result, error) {
	level := s.support().Level
	if err := s.Check(); err != nil {
		return Result{Level: level, ExitCode: -1}, err
	}
	return s.run(ctx, level, spec)
}
