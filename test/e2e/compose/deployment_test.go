//go:build docker

package compose

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// docker prepares a docker command, which gets of this environment only what finds the engine.
func docker(environ []string, args ...string) *exec.Cmd {
	cmd := exec.Command("docker", args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name != "PATH" && name != "HOME" && name != "XDG_RUNTIME_DIR" && !strings.HasPrefix(name, "DOCKER_")
	})
	cmd.Env = append(cmd.Env, environ...)
	return cmd
}

// output runs a command that must succeed, and returns its stdout.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// deployment is one compose project, and an operator on its host.
type deployment struct {
	t             *testing.T
	file, project string
	environ       []string // for compose
	uid, gid      int      // of the containers
	dir           string   // the operator's own folder
	workspaces    string
	urls          []string
	page, ca      string
}

// newDeployment starts nothing yet.
func newDeployment(t *testing.T, file string, nodes int) *deployment {
	d := &deployment{
		t: t, file: filepath.Join(harness.Root(t), "deploy", file), project: fmt.Sprint("tenon-test-", nodes),
		uid: cmp.Or(os.Getuid(), 1000), gid: cmp.Or(os.Getgid(), 1000), dir: harness.TempDir(t), workspaces: harness.TempDir(t),
	}
	ports := freePorts(t, 1+nodes)
	d.page = "http://127.0.0.1:" + ports[0]
	d.environ = append(standIns(t), "TENON_WORKSPACES="+d.workspaces, "TENON_PAGE_PORT="+ports[0],
		fmt.Sprint("TENON_UID=", d.uid), fmt.Sprint("TENON_GID=", d.gid))
	scheme := "nats"
	if nodes > 1 {
		scheme, d.ca = "tls", filepath.Join(d.dir, "ca.pem")
	}
	for i, port := range ports[1:] {
		d.environ = append(d.environ, "TENON_NATS_PORT"+[]string{"", "_2", "_3"}[i]+"="+port)
		d.urls = append(d.urls, scheme+"://127.0.0.1:"+port)
	}
	d.own(d.workspaces)
	d.compose("down", "--volumes") // what an interrupted run left
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := d.command("logs", "--tail", "25").CombinedOutput()
			t.Logf("%s", logs)
		}
		d.compose("down", "--volumes")
	})
	return d
}

func freePorts(t *testing.T, n int) (ports []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		harness.Must(t, err)
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func (d *deployment) command(args ...string) *exec.Cmd {
	// The checkout's own .env is not the test's.
	return docker(d.environ, append([]string{"compose", "--env-file", os.DevNull, "--file", d.file, "--project-name", d.project}, args...)...)
}

func (d *deployment) compose(args ...string) string {
	d.t.Helper()
	return output(d.t, d.command(args...))
}

// up starts everything and fetches the operator's files, with the manual's commands.
func (d *deployment) up() {
	d.t.Helper()
	d.compose("up", "--build", "--wait")
	d.compose("cp", "setup:/volumes/operator/actors/owner.nk", d.dir)
	if d.ca != "" {
		d.compose("cp", "setup:/volumes/trust/ca.pem", d.dir)
	}
}

// own gives a tree to the containers' user, who is the test's own unless that is root.
func (d *deployment) own(dir string) {
	harness.Must(d.t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Lchown(path, d.uid, d.gid))
	}))
}

// onHost prepares a program with the environment of the operator's shell.
func (d *deployment) onHost(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = d.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + d.dir, "TENON_SERVER=" + strings.Join(d.urls, ","), "TENON_CA=" + d.ca,
		"TENON_NKEY=" + filepath.Join(d.dir, "owner.nk"), "TENON_HOME=" + filepath.Join(d.dir, "home"), "TENON_PAGE=" + d.page,
	}
	return cmd
}

// tenon runs the CLI on the host, which must succeed, and decodes its answer into reply unless that is nil.
func (d *deployment) tenon(reply any, args ...string) {
	d.t.Helper()
	out := output(d.t, d.onHost(harness.Binary(d.t, "cmd/tenon"), append([]string{"--json"}, args...)...))
	if reply != nil {
		harness.Must(d.t, json.Unmarshal([]byte(out), reply))
	}
}

func (d *deployment) seed(actor string) []byte {
	file := filepath.Join(d.dir, "home", "actors", actor+".nk")
	if actor == protocol.Operator {
		file = filepath.Join(d.dir, "owner.nk")
	}
	seed, err := os.ReadFile(file)
	harness.Must(d.t, err)
	return seed
}

func (d *deployment) client(actor string, urls ...string) *client.Client {
	d.t.Helper()
	c, err := client.Connect(client.Config{URL: strings.Join(urls, ","), Seed: d.seed(actor), CAFile: d.ca, Patience: harness.Patience})
	harness.Must(d.t, err)
	d.t.Cleanup(c.Close)
	return c
}

// workspace registers a new git repository under the folder that the workers see.
func (d *deployment) workspace(name string) string {
	dir := filepath.Join(d.workspaces, name)
	harness.WriteFiles(d.t, dir, map[string]string{"notes.txt": "draft\n"})
	output(d.t, d.onHost("sh", "-ec", `cd "$0"; git init -q; git add .; git -c user.name=ci -c user.email=ci@example.com commit -qm start`, dir))
	d.own(dir)
	d.tenon(nil, "workspace", "add", name, dir)
	return dir
}

// runTask has an agent add a word to notes.txt, under a command check, and sees that it lands.
func (d *deployment) runTask(workspace, dir, word string, flags ...string) (result protocol.Result) {
	d.t.Helper()
	spec, err := json.Marshal(map[string]any{
		"workspace": workspace, "accept": "auto", "checks": []any{map[string]string{"run": "grep -q " + word + " notes.txt"}},
		"agent": []string{"sh", "-c", "echo " + word + " >> notes.txt"},
	})
	harness.Must(d.t, err)
	harness.WriteFiles(d.t, d.dir, map[string]string{"task.json": string(spec)})
	d.tenon(&result, append([]string{"run", "task.json"}, flags...)...)
	if notes := harness.ReadFiles(d.t, dir)["notes.txt"]; result.Status != protocol.StatusCompleted || !strings.HasSuffix(notes, "\n"+word+"\n") {
		d.t.Fatalf("the task is %s (%s), and the notes are %q", result.Status, result.Message, notes)
	}
	return result
}

// audit exports the ledger, audits it, and returns the export's folder.
func (d *deployment) audit() string {
	d.t.Helper()
	dir := filepath.Join(harness.TempDir(d.t), "export")
	d.tenon(nil, "export", dir)
	var report struct {
		OK     bool
		Events int
	}
	if d.tenon(&report, "audit", dir); !report.OK || report.Events == 0 {
		d.t.Fatalf("the audit says %+v", report)
	}
	return dir
}
