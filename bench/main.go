// Command bench measures Tenon against its baselines. It builds Tenon, and starts and stops its own servers on
// loopback. From the repository's root:
//
//	go run -C bench . [tasks] [worktree] [history] [first] [checks] [queue]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

type bench struct {
	ctx context.Context
	// dir holds all that is written, and binary is tenon.
	dir, binary  string
	postgres     string
	rounds       int
	round        time.Duration
	copies       int
	events       int
	tasksAtNight int
}

func main() {
	b := &bench{}
	parent := flag.String("dir", "", "the folder to work in, on the disk to measure (default: the system's temporary folder)")
	flag.StringVar(&b.binary, "tenon", "", "the binary to measure (default: build this checkout)")
	flag.StringVar(&b.postgres, "postgres", "", "the folder with initdb and postgres (default: PATH, then Debian's place)")
	flag.IntVar(&b.rounds, "rounds", 7, "interleaved rounds; the median ratio is reported")
	flag.DurationVar(&b.round, "round", 3*time.Second, "how long each side of a round of tasks runs")
	flag.IntVar(&b.copies, "copies", 1, "copies of GOROOT/src in the worktree benchmark's repository")
	flag.IntVar(&b.events, "events", 1_000_000, "events in the history benchmark's larger ledger; the smaller has a tenth")
	flag.IntVar(&b.tasksAtNight, "night", 2000, "tasks under auto in the queue benchmark's larger night; the smaller has a tenth")
	flag.Parse()
	if err := b.run(*parent, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(parent string, names []string) (err error) {
	all := map[string]func() error{"tasks": b.tasks, "worktree": b.worktree, "history": b.history, "first": b.first, "checks": b.checks, "queue": b.queue}
	if len(names) == 0 {
		names = []string{"tasks", "worktree", "history", "first", "checks", "queue"}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return all[name] == nil }); i >= 0 || b.rounds < 1 {
		return errors.New("name some of tasks, worktree, history, first, checks and queue, after any flags, with at least one round")
	}
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.dir, err = os.MkdirTemp(parent, "tenon-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.binary == "" {
		b.binary = filepath.Join(b.dir, "tenon")
		build := exec.CommandContext(b.ctx, "go", "build", "-C", "..", "-o", b.binary, "./cmd/tenon")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building tenon: %w\n%s", err, out)
		}
	}
	fmt.Printf("%s, %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, name := range names {
		if err := all[name](); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// command prepares a program with an environment that holds nothing of the user's.
func (b *bench) command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(b.dir, "user"), "GIT_CONFIG_NOSYSTEM=1"}
	return cmd
}

func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%v: %w\n%s", cmd.Args, err, out)
	}
	return out, nil
}
