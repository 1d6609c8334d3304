package sandbox

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// pipeGrace bounds the wait for output once the supervisor is gone. Only a
// descendant that outlived it can keep the pipes open.
const pipeGrace = 10 * time.Second

var (
	errTimeout = errors.New("timed out")
	errOutput  = errors.New("too much output")
	errNoLayer = errors.New("cannot mount an overlay")
)

func (s *Sandbox) run(ctx context.Context, level protocol.Containment, spec Spec) (Result, error) {
	spec = spec.withNetwork(level)
	res, err := s.attempt(ctx, level, spec, level == protocol.ContainmentFull)
	if errors.Is(err, errNoLayer) { // not every file system can be part of an overlay, and nothing has run
		return s.attempt(ctx, level, spec, false)
	}
	return res, err
}

func (s *Sandbox) attempt(ctx context.Context, level protocol.Containment, spec Spec, overlays bool) (Result, error) {
	res := Result{Level: level, ExitCode: -1}
	if err := ctx.Err(); err != nil {
		return res, err
	}
	if os.Args[0] == supervisorName {
		return res, fmt.Errorf("%w: this program does not call sandbox.Init first", ErrSetup)
	}
	spec.MaxProcesses = cmp.Or(spec.MaxProcesses, DefaultMaxProcesses)
	tools := s.toolchains.Find(spec.caller(), spec.granted()...)
	var f folders
	defer f.remove()
	err := spec.validate()
	if err == nil {
		err = f.make(spec, level, tools.HomeFiles)
	}
	if err == nil {
		err = f.deps.place(ctx, spec, &f, level, overlays)
	}
	if err == nil && len(spec.Packages) > 0 {
		err = f.placePackages(ctx, spec, overlays)
	}
	if err == nil {
		tools, err = tools.Prepare(spec.toolchainRun(f.host, insidePlaces(level, spec, f.host)))
	}
	if err != nil {
		return res, fmt.Errorf("%w: %w", ErrSetup, err)
	}
	spec.Deps = f.deps.shown
	p := s.plan(level, spec, tools, &f)
	if n := len(p.View.Rules); n > maxPaths {
		return res, fmt.Errorf("%w: %d paths to show or hide are more than the limit of %d; name or ignore their folders instead",
			ErrSetup, n, maxPaths)
	}

	group, err := limitMemory(f.scratch, spec.MaxMemory)
	if err != nil {
		return res, fmt.Errorf("%w: %w", ErrSetup, err)
	}
	defer group.remove()
	if group == "" {
		p.MaxMemory = spec.MaxMemory
	}
	var exits *os.File
	endProxy := func() protocol.Traffic { return protocol.Traffic{} }
	if len(p.Exits) > 0 {
		if exits, endProxy, err = openProxy(spec); err != nil {
			return res, fmt.Errorf("%w: %w", ErrSetup, err)
		}
	}
	bounded, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out := &output{left: cmp.Or(spec.MaxOutput, DefaultMaxOutput), stop: stop}
	disk := newDiskWatch(spec, &f)
	go func() {
		if bound := disk.watch(bounded); bound != "" {
			stop(bound)
		}
	}()
	began := time.Now()
	ended := func() {}
	if spec.Timed != nil {
		ended = spec.Timed()
	}
	// The timer starts last, so that a command which a budget stops is charged all of that budget.
	defer time.AfterFunc(cmp.Or(spec.Timeout, DefaultTimeout), func() { stop(errTimeout) }).Stop()
	rep, err := superviseWith(bounded, p, spec, out, exits, group)
	ended()
	res.Duration, res.Net = time.Since(began), endProxy()
	switch {
	case group.ranOut(): // which has ended the supervisor too
		res.Exceeded = LimitMemory
		return res, nil
	case err != nil:
		return res, err
	case rep.NoLayer:
		return res, errNoLayer
	case rep.Setup != "":
		return res, fmt.Errorf("%w: %s", ErrSetup, rep.Setup)
	case rep.Start != 0:
		return res, &StartError{spec.Argv[0], rep.Start}
	}
	res.ExitCode, res.Exceeded = rep.Status.ExitStatus(), rep.Exceeded
	if rep.Status.Signaled() {
		res.Signal = rep.Status.Signal()
	}
	overfilled, _ := errors.AsType[Limit](context.Cause(bounded))
	if overfilled == "" && !rep.Stopped {
		overfilled = disk.ended(ctx)
	}
	switch {
	case overfilled == LimitDisk, overfilled == LimitRoom && rep.Stopped:
		res.ExitCode, res.Exceeded = -1, overfilled
		if spec.Overfilled != nil {
			spec.Overfilled()
		}
	case out.left < 0:
		res.ExitCode, res.Exceeded = -1, LimitOutput
	case rep.Stopped && errors.Is(context.Cause(bounded), errTimeout):
		res.TimedOut = true
	case rep.Stopped:
		return res, cmp.Or(ctx.Err(), out.err, errors.New("the sandbox was stopped from outside"))
	}
	return res, out.err
}

// starting lets one supervisor start at a time. Before its exec, a child in a new user namespace waits on a pipe for
// its id maps. If this process died then, two such children would keep each other's pipe open, and our locks, for ever.
var starting sync.Mutex

// superviseWith starts a supervisor, sends it the plan and waits for its report.
// The supervisor ends the command when its control socket reads end of file,
// which is how both a cancellation and this process's death reach it.
func superviseWith(ctx context.Context, p *plan, spec Spec, out *output, exits *os.File, group cgroup) (rep report, err error) {
	control, theirs, err := socketPair()
	if err != nil {
		return rep, fmt.Errorf("%w: %w", ErrSetup, err)
	}
	defer func() { _ = control.Close() }()
	cmd := &exec.Cmd{
		Path: self(), Args: []string{supervisorName}, Dir: "/", Env: []string{"GOMAXPROCS=2"},
		Stdout: out.to(spec.Stdout), ExtraFiles: []*os.File{theirs}, SysProcAttr: supervisorAttr(p),
	}
	if exits != nil {
		cmd.ExtraFiles = append(cmd.ExtraFiles, exits)
	}
	cmd.Stderr = cmd.Stdout
	if spec.Stderr != nil {
		cmd.Stderr = out.to(spec.Stderr)
	}
	if p.Level != protocol.ContainmentFull {
		cmd.WaitDelay = pipeGrace
	}
	starting.Lock()
	err = cmd.Start()
	starting.Unlock()
	_ = theirs.Close()
	if err != nil {
		return rep, fmt.Errorf("%w: %w", ErrSetup, err)
	}
	// The supervisor starts nothing before it has the plan.
	if err = group.add(cmd.Process.Pid); err == nil {
		err = gob.NewEncoder(control).Encode(p)
	}
	defer context.AfterFunc(ctx, func() { _ = control.CloseWrite() })()
	if err == nil {
		var twin net.Listener
		if twin, err = receiveListener(control); twin != nil {
			defer func() { _ = twin.Close() }()
			go spec.Gateway.feed(twin)
		}
	}
	if err == nil {
		err = gob.NewDecoder(control).Decode(&rep)
	}
	if err != nil {
		_ = control.CloseWrite()
		return rep, fmt.Errorf("the sandbox's supervisor ended without a report: %w", errors.Join(err, cmd.Wait()))
	}
	if err := cmd.Wait(); errors.Is(err, exec.ErrWaitDelay) { // the report says all that its status could
		return rep, errors.New("the command's output did not end; a process that it started may still be running")
	}
	return rep, nil
}

func socketPair() (*net.UnixConn, *os.File, error) {
	fds, err := closeOnExecPair()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer func() { _ = ours.Close() }()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// receiveListener reads the supervisor's first byte, which carries the
// gateway's listener if the sandbox has a network of its own.
func receiveListener(control *net.UnixConn) (net.Listener, error) {
	file, err := receiveFile(control, make([]byte, 1))
	if file == nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return net.FileListener(file)
}

// receiveFile reads one message, and returns the descriptor that it carries, if any.
func receiveFile(from *net.UnixConn, message []byte) (*os.File, error) {
	oob := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := from.ReadMsgUnix(message, oob)
	if err != nil || n == 0 {
		return nil, err
	}
	msgs, err := syscall.ParseSocketControlMessage(oob[:n])
	if err != nil {
		return nil, err
	}
	fds, err := syscall.ParseUnixRights(&msgs[0])
	if err != nil || len(fds) == 0 {
		return nil, err
	}
	return os.NewFile(uintptr(fds[0]), "socket"), nil
}

// output is the allowance that both streams share. When it is spent, or a
// writer fails, the command is stopped and the rest is dropped.
type output struct {
	mu   sync.Mutex
	left int64
	err  error
	stop context.CancelCauseFunc
}

type stream struct {
	*output
	w io.Writer
}

func (o *output) to(w io.Writer) io.Writer {
	if w == nil {
		w = io.Discard
	}
	return &stream{o, w}
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := min(int64(len(p)), s.left); n > 0 && s.err == nil {
		if _, err := s.w.Write(p[:n]); err != nil {
			s.err = fmt.Errorf("keeping the command's output: %w", err)
			s.stop(s.err)
		}
	}
	if s.left -= int64(len(p)); s.left < 0 {
		s.stop(errOutput)
	}
	return len(p), nil
}
