//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// host holds the facts that can say why namespaces were refused.
type host struct {
	binary    string
	root      bool
	container bool
	filtered  bool // by seccomp
	// Each of these is a sysctl that keeps user namespaces from ordinary users.
	noneAllowed, rootOnly, appArmor bool
}

// hostPIDs is the kernel's fixed name for its first pid namespace.
const hostPIDs = "pid:[4026531836]"

func readHost(files fs.FS) host {
	read := func(name string) string {
		text, _ := fs.ReadFile(files, name)
		return strings.TrimSpace(string(text))
	}
	exists := func(name string) bool {
		_, err := fs.Stat(files, name)
		return err == nil
	}
	binary, _ := os.Executable()
	manager := read("run/systemd/container") // which also names WSL, a virtual machine
	marked := exists(".dockerenv") || exists("run/.containerenv") || os.Getenv("KUBERNETES_SERVICE_HOST") != "" ||
		manager != "" && manager != "wsl"
	filtered := strings.Contains(read("proc/self/status"), "Seccomp:\t2")
	pids, _ := fs.ReadLink(files, "proc/self/ns/pid")
	return host{
		binary: binary,
		root:   os.Geteuid() == 0,
		// A machine that was made from a container's image keeps the mark.
		container:   marked && (filtered || pids != hostPIDs),
		filtered:    filtered,
		noneAllowed: read("proc/sys/user/max_user_namespaces") == "0",
		rootOnly:    read("proc/sys/kernel/unprivileged_userns_clone") == "0",
		appArmor:    read("proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1",
	}
}

// obstacle says who refused Tenon its namespaces, and the narrowest step that allows them.
func (h host) obstacle() (cause, remedy string) {
	const onlySwitch = "this setting is for all programs, and has no narrower form: sudo sysctl "
	switch {
	case h.container: // it shows the host's sysctls, and would still refuse if they were changed
		return "this container does not let Tenon use namespaces",
			"for level full, run Tenon outside the container; no setting of the host's lifts a container's refusal"
	case h.noneAllowed:
		return "this host allows no user namespaces", onlySwitch + "user.max_user_namespaces=15000"
	case h.rootOnly && !h.root:
		return "this host keeps user namespaces for root", onlySwitch + "kernel.unprivileged_userns_clone=1"
	case h.appArmor && !h.root:
		return "this host's AppArmor keeps user namespaces from programs without a profile", appArmorStep(h.binary)
	case h.filtered:
		return "Tenon runs under a seccomp filter, and cannot use namespaces",
			"start Tenon without that filter; in a systemd unit, remove RestrictNamespaces= and SystemCallFilter="
	}
	return "this host does not let Tenon use namespaces",
		"level full needs Linux 5.12 or later, user namespaces in which /proc can be mounted, and a writable temp folder"
}

// plainPath holds nothing that AppArmor reads as a pattern, or a shell as more than a word.
var plainPath = lazy.Regexp(`^(/[\w.+-]+)+$`)

// appArmorStep returns a command that lets this one file use namespaces. deploy/apparmor/tenon has the same rule.
func appArmorStep(binary string) string {
	const maxName = 200
	if !plainPath().MatchString(binary) || len(binary) > maxName {
		return "move this program to a plain path, such as /usr/local/bin, and run tenon doctor again for its AppArmor profile"
	}
	name := strings.ReplaceAll(binary[1:], "/", ".") // AppArmor's custom, so no other program's profile is replaced
	file := "/etc/apparmor.d/" + name
	profile := fmt.Sprintf("abi <abi/4.0>, profile %s %s flags=(unconfined) { userns, }", name, binary)
	return fmt.Sprintf("echo '%s' | sudo tee %s && sudo apparmor_parser -r %s", profile, file, file)
}
