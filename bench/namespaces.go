package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// inNamespace is set for the copy of this program that runs in a network namespace of its own.
const inNamespace = "TENON_BENCH_IN_NAMESPACE"

// runInNamespace runs this program again, where no link and no packet can reach the machine's own network.
func (b *bench) runInNamespace(args ...string) error {
	unshare := []string{"--user", "--map-root-user", "--net"}
	trial := b.command(b.dir, "unshare", append(unshare, "sh", "-c", "ip link add name one type veth peer name two && nsenter --version")...)
	if _, err := output(trial); err != nil {
		return fmt.Errorf("this needs Linux with user and network namespaces and veth, and unshare, nsenter and ip on PATH: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := b.command(b.dir, "unshare", slices.Concat(unshare, []string{self}, args)...)
	cmd.Env = append(cmd.Env, inNamespace+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // it has servers to stop
	return cmd.Run()
}

// openLoopback begins the set-up of a new namespace, and refuses a network that is in use.
func (b *bench) openLoopback() error {
	links, err := net.Interfaces()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(links, func(link net.Interface) bool { return link.Flags&net.FlagUp != 0 }) {
		return fmt.Errorf("this is not a new network namespace; unset %s", inNamespace)
	}
	_, err = output(b.command(b.dir, "ip", "link", "set", "lo", "up"))
	return err
}

// host is a network namespace, with a link to this program's.
type host struct {
	name string
	// address is the host's end of the link, and hub the other.
	address, hub string
	// The namespace lasts as long as holder, which reads until its input is closed.
	holder *exec.Cmd
	input  io.Closer
}

func (b *bench) newHost(number int) (h *host, err error) {
	h = &host{name: fmt.Sprint("host", number), address: fmt.Sprintf("10.0.%d.2", number), hub: fmt.Sprintf("10.0.%d.1", number)}
	h.holder = b.command(b.dir, "unshare", "--net", "sh", "-c", "echo made && exec cat")
	input, noInput := h.holder.StdinPipe()
	said, noOutput := h.holder.StdoutPipe()
	if err := errors.Join(noInput, noOutput, h.holder.Start()); err != nil {
		return nil, err
	}
	h.input = input
	if _, err := bufio.NewReader(said).ReadString('\n'); err != nil {
		return nil, fmt.Errorf("no network namespace for %s: %w", h.name, h.close())
	}
	script := fmt.Sprintf(`ip link add name %[1]s type veth peer name eth0 netns %[2]d && ip address add %[3]s/24 dev %[1]s && ip link set %[1]s up &&
nsenter --target %[2]d --net sh -c 'ip link set lo up && ip address add %[4]s/24 dev eth0 && ip link set eth0 up'`, h.name, h.holder.Process.Pid, h.hub, h.address)
	if _, err := output(b.command(b.dir, "sh", "-c", script)); err != nil {
		return nil, errors.Join(err, h.close())
	}
	return h, nil
}

// inside returns the command line that runs a program on the host.
func (h *host) inside(argv ...string) []string {
	return append([]string{"nsenter", "--target", fmt.Sprint(h.holder.Process.Pid), "--net"}, argv...)
}

func (h *host) close() error { return errors.Join(h.input.Close(), h.holder.Wait()) }
