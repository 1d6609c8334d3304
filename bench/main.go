// Command bench measures Tenon against its baselines. It builds Tenon, and starts and stops its own servers on
// loopback. From the repository's root:
//
//	go run -C bench . [worktree] [tasks] [night] [cluster] [hosts] [checks] [queue] [history] [first]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

type bench struct {
	ctx context.Context
	// dir holds all that is written. binary is tenon, and the servers that run by themselves lie beside it.
	dir, binary string
	postgres    string
	// slowRounds takes the place of rounds where one takes many seconds.
	rounds, slowRounds int
	round              time.Duration
	copies             int
	events             int
	tasksAtNight       int
	backlog, packages  int

	// heading is that of the table which is being printed, and verdicts are the rows of the last table.
	heading  string
	verdicts [len(targets)]string
}

func main() {
	b := &bench{}
	parent := flag.String("dir", "", "the folder to work in, on the disk to measure (default: the system's temporary folder)")
	flag.StringVar(&b.binary, "tenon", "", "the binary to measure; for cluster and hosts, the six services and nats-server lie beside it (default: build this checkout)")
	flag.StringVar(&b.postgres, "postgres", "", "the folder with initdb and postgres (default: PATH, then Debian's place)")
	flag.IntVar(&b.rounds, "rounds", 7, "interleaved rounds; the median ratio is reported")
	flag.IntVar(&b.slowRounds, "slow-rounds", 3, "rounds of night, hosts, queue and the first run in worktree")
	flag.DurationVar(&b.round, "round", 3*time.Second, "how long each side of a round of tasks runs")
	flag.IntVar(&b.copies, "copies", 1, "copies of GOROOT/src in the worktree benchmark's repository")
	flag.IntVar(&b.events, "events", 1_000_000, "events in the history benchmark's larger ledger; the smaller has a tenth")
	flag.IntVar(&b.tasksAtNight, "night", 2000, "tasks under auto in the queue benchmark's larger night; the smaller has a tenth")
	flag.IntVar(&b.backlog, "backlog", 50, "tasks in the night benchmark")
	flag.IntVar(&b.packages, "packages", len(sources), "packages in the night benchmark's module; each task edits two")
	flag.Parse()
	if err := b.run(*parent, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(parent string, names []string) (err error) {
	all := map[string]func() error{
		"worktree": b.worktree, "tasks": b.tasks, "night": b.night, "cluster": b.cluster, "hosts": b.hosts,
		"checks": b.checks, "queue": b.queue, "history": b.history, "first": b.first,
	}
	inOrder := []string{"worktree", "tasks", "night", "cluster", "hosts", "checks", "queue", "history", "first"}
	if len(names) == 0 {
		names = inOrder
	}
	if slices.ContainsFunc(names, func(name string) bool { return all[name] == nil }) || min(b.rounds, b.slowRounds) < 1 {
		return fmt.Errorf("name some of %s, after any flags, with at least one round", strings.Join(inOrder, ", "))
	}
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.dir, err = os.MkdirTemp(parent, "tenon-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.build(slices.Contains(names, "cluster") || slices.Contains(names, "hosts")); err != nil {
		return err
	}
	if os.Getenv(inNamespace) != "" {
		return b.hostsInNamespace()
	}
	fmt.Printf("%s, %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	defer b.printVerdicts()
	for _, name := range names {
		fmt.Printf("\n## %s\n", name)
		b.heading = ""
		took, err := timed(all[name])()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		b.note("%s took %.0f s", name, took/1000)
	}
	return nil
}

// build makes the binaries of this checkout, unless one was named.
func (b *bench) build(servers bool) (err error) {
	if b.binary != "" {
		b.binary, err = filepath.Abs(b.binary)
		return err
	}
	b.binary = filepath.Join(b.dir, "bin", "tenon")
	args := []string{"build", "-C", "..", "-o", filepath.Dir(b.binary) + "/", "./cmd/tenon"}
	if servers {
		args = append(args, "./services/...", "github.com/nats-io/nats-server/v2")
	}
	_, err = output(exec.CommandContext(b.ctx, "go", args...))
	return err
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
