//go:build amd64 || arm64

package sandbox

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestATrialNamesEachGuardThatIsMissing(t *testing.T) {
	trial, end, err := newTrial()
	must(t, err)
	defer end()
	got := slices.DeleteFunc(trial.breaches(landlock), func(what string) bool {
		return what == "use capabilities" || what == "make namespaces" // these depend on who runs the test, and where
	})
	if len(got) != 11 {
		t.Errorf("with no sandbox, a trial finds only that a command could %q", got)
	}
}

func TestOnlyATrialThatPassedIsShared(t *testing.T) {
	worldAt(t, full)
	reached.Clear()
	usable := t.TempDir()
	levelWith := func(temp string, limit protocol.Containment) protocol.Containment {
		t.Setenv("TMPDIR", temp) // a trial cannot be set up without it
		return New(Options{Max: limit}).Support().Level
	}
	got := []protocol.Containment{
		levelWith(usable+"/absent", full), levelWith(usable, full), levelWith(usable+"/absent", full), levelWith(usable+"/absent", landlock),
	}
	if want := []protocol.Containment{none, full, full, none}; !slices.Equal(got, want) {
		t.Errorf("got the levels %v, want %v", got, want)
	}
}

func TestTheCapOnlyLowersLandlock(t *testing.T) {
	worldAt(t, full)
	t.Setenv(maxABIVariable, "999")
	if got := landlockABI(); got != kernelABI() {
		t.Errorf("the kernel has %d, and Tenon counts on %d", kernelABI(), got)
	}
	t.Setenv(maxABIVariable, "0")
	if got := Probe(landlock); got.Level != none || !strings.Contains(got.Reason, "no Landlock") {
		t.Errorf("with no Landlock and no namespaces: %+v", got)
	}
	if got := Probe(full); got.Level != full || got.Landlock != 0 {
		t.Errorf("with namespaces alone: %+v", got)
	}
	for _, bad := range []string{"-1", "four"} {
		t.Setenv(maxABIVariable, bad)
		if got := Probe(full); got.Level != none || !strings.Contains(got.Reason, maxABIVariable) {
			t.Errorf("with %s: %+v", bad, got)
		}
	}
}

func TestTheRemedyIsTheNarrowestStep(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	const appArmor, binary = "proc/sys/kernel/apparmor_restrict_unprivileged_userns=1", "/usr/local/bin/tenon"
	const step = "echo 'abi <abi/4.0>, profile usr.local.bin.tenon /usr/local/bin/tenon flags=(unconfined) { userns, }' | " +
		"sudo tee /etc/apparmor.d/usr.local.bin.tenon && sudo apparmor_parser -r /etc/apparmor.d/usr.local.bin.tenon"
	for _, c := range []struct{ files, binary, cause, remedy string }{
		{appArmor, binary, "AppArmor", step},
		{appArmor + " run/systemd/container=wsl", binary, "AppArmor", step},
		{appArmor, "/home/a'b/tenon", "AppArmor", "plain path"},
		{appArmor, "/home/*/tenon", "AppArmor", "plain path"},
		{appArmor + " .dockerenv=", binary, "this container", "outside the container"},
		{appArmor + " .dockerenv= proc/self/ns/pid=" + hostPIDs, binary, "AppArmor", step},
		{appArmor + " run/.containerenv=", binary, "this container", "outside the container"},
		{appArmor + " run/systemd/container=lxc", binary, "this container", "outside the container"},
		{appArmor + " proc/sys/user/max_user_namespaces=0", binary, "this host", "user.max_user_namespaces=15000"},
		{"proc/sys/kernel/unprivileged_userns_clone=0", binary, "this host", "kernel.unprivileged_userns_clone=1"},
		{"proc/self/status=Seccomp:\t2", binary, "seccomp", "RestrictNamespaces"},
		{"proc/self/status=Seccomp:\t0", binary, "this host", "Linux 5.12"},
	} {
		files := fstest.MapFS{}
		for file := range strings.SplitSeq(c.files, " ") {
			name, text, _ := strings.Cut(file, "=")
			files[name] = &fstest.MapFile{Data: []byte(text + "\n")}
			if strings.Contains(name, "/ns/") {
				files[name] = &fstest.MapFile{Data: []byte(text), Mode: fs.ModeSymlink}
			}
		}
		h := readHost(files)
		h.binary, h.root = c.binary, false
		if cause, remedy := h.obstacle(); !strings.Contains(cause, c.cause) || !strings.Contains(remedy, c.remedy) {
			t.Errorf("%s with %s: %s; %s", c.binary, c.files, cause, remedy)
		}
	}
}
