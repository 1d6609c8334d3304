//go:build release

package release

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// playScript uses tenon as a script would, and returns each command's exit code and the shape of its JSON.
func playScript(t *testing.T, s *harness.Stack) (seen facts) {
	t.Helper()
	files := harness.TempDir(t)
	dir, export := filepath.Join(files, "shop"), filepath.Join(files, "export")
	harness.WriteFiles(t, files, map[string]string{"nightly.yaml": nightly, "shop/notes.txt": "draft\n", "shop/go.mod": "module shop\n"})
	step := 0
	tenon := func(exit int, args ...string) harness.Outcome {
		t.Helper()
		step++
		out := s.Tenon(dir, append([]string{"--json"}, args...)...).Want(exit)
		at := fmt.Sprintf("step %d, %s: ", step, args[0])
		if args[0] != "log" {
			seen = append(seen, shape(at, decode(t, out.Stdout))...)
			return out
		}
		for line := range strings.Lines(out.Stdout) {
			event := decode(t, line)
			seen = append(seen, shape(fmt.Sprint(at, event.(map[string]any)["kind"]), event)...)
		}
		return out
	}
	run := func(exit int, script string, flags ...string) string {
		t.Helper()
		args := append(append([]string{"run"}, flags...), "--", "sh", "-c", script)
		return string(tenon(exit, args...).Result().Task)
	}

	tenon(0, "version")
	tenon(0, "workspace", "add", "shop", dir)
	tenon(0, "workspace", "list")
	tenon(0, "actor", "add", "bot")
	tenon(0, "actor", "rotate", "bot")
	tenon(0, "actor", "list")
	tenon(0, "model", "add", "local", "--api", "openai", "--url", s.HTTP)
	tenon(0, "model", "list")
	tenon(0, "directive", "open", "../nightly.yaml")
	tenon(0, "directive", "show", "nightly")
	tenon(0, "directive", "list")

	task := run(3, "echo done | tee notes.txt", "--as", "bot", "--key", "first", "--check", "grep done notes.txt")
	tenon(0, "inbox")
	tenon(0, "show", "--output", task)
	tenon(0, "diff", task)
	tenon(4, "accept", "--as", "bot", task)
	tenon(0, "accept", task)
	tenon(0, "why", task)
	tenon(0, "why", "notes.txt")
	tenon(0, "undo", task)
	run(7, "touch other.txt", "--as", "bot", "--key", "first")

	run(4, "touch LICENSE.txt", "--as", "bot")
	run(5, "touch a.txt", "--check", "false")
	run(8, "touch a.txt", "--check", "exit 127")
	tenon(10, "reject", run(3, "touch a.txt"), "--reason", "Not this")
	tenon(10, "cancel", run(3, "touch a.txt"))
	overtaken := run(3, "echo mine > notes.txt")
	run(0, "echo theirs > notes.txt", "--check", "true", "--accept", "auto")
	tenon(6, "accept", overtaken)
	tenon(5, "reconcile", run(9, "true", "--live"), "--outcome", "no-effect", "--reason", "It did nothing")
	tenon(2, "show", "t-nosuchtask")
	tenon(2, "run", "--no-such-flag")

	tenon(0, "directive", "supersede", "nightly", "../nightly.yaml", "--reason", "Eight more hours")
	tenon(0, "directive", "revoke", "nightly", "--reason", "Done")
	tenon(0, "actor", "disable", "bot")
	tenon(0, "worker", "add", "far", filepath.Join(files, "far"))
	tenon(0, "ui")
	tenon(0, "init")
	tenon(0, "log")
	tenon(0, "export", export)
	tenon(0, "audit", export)
	harness.WriteFiles(t, export, map[string]string{"checkpoint": "forged\n"})
	tenon(11, "audit", export)
	return seen
}

func TestAnOldScriptKeepsWorking(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		oldTenon := r.binary(t, "cmd/tenon")
		oldStack := harness.Start(t, harness.Executable(oldTenon))
		old := playScript(t, oldStack)

		t.Run("with the present command", func(t *testing.T) {
			s := harness.Start(t)
			wantKept(t, "JSON", old, playScript(t, s))
			// Some series appear only once there is something to count.
			wantKept(t, "metrics", metrics(t, oldStack), metrics(t, s))
		})
		t.Run("with the old command on the present stack", func(t *testing.T) {
			s := harness.Start(t)
			s.Use(oldTenon)
			wantKept(t, "JSON", old, playScript(t, s))
			s.Use(harness.Binary(t, "cmd/tenon"))
		})
	})
}

func TestAProgramBuiltOnTheOldClientKeepsWorking(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		source, err := filepath.Abs("testdata/client/main.go")
		harness.Must(t, err)
		program := r.build(t, "client", source)
		s := harness.Start(t)
		s.AddActor("bot")
		dir := s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})

		out := s.Run(s.Command("", program, s.URL, s.KeyFile("owner"), s.KeyFile("bot"))).Want(0)
		const want = "waiting approval_needed [notes.txt]\ndenied self_acceptance\ncompleted [owner]\ntask.completed\n"
		if out.Stdout != want {
			t.Errorf("the program printed\n%swant\n%s", out.Stdout, want)
		}
		if notes := readFile(t, dir, "notes.txt"); notes != "done\n" {
			t.Errorf("the notes are %q", notes)
		}
	})
}
