package proof

import (
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestCorruptionsOfProtectExisting(t *testing.T) {
	t.Parallel()
	export := new(made).once(t, func(s *harness.Stack, dir string) {
		p := player{t, s}
		s.AddActor("bot")
		s.Workspace("shop", map[string]string{"src/a.txt": "draft\n", "tests/a.txt": "draft\n"})
		p.send("owner", protocol.VerbDirectiveOpen, "", `{"id":"careful","holder":"bot","protect_existing":["tests/**"]}`)
		p.send("bot", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, `{"directive":"careful","files":{"src/a.txt":"done\n","tests/b.txt":"new\n"}}`)
		p.send("bot", protocol.VerbTaskRun, protocol.ReasonProtected, `{"directive":"careful","files":{"tests/a.txt":"none\n"}}`)
		s.Tenon("", "export", dir).Want(0)
	})
	testCorruptions(t, export, []corruption{
		{"an edit of a file that existed", "scope", "protect_existing", func(f *forger) { f.replace("tests/**", "src/**") }},
		{"a denial that is taken out", "scope", "protect_existing", func(f *forger) {
			f.edit(f.find("scope.resolved", "task", f.find("task.stopped").text("task")), "data.denied", "")
		}},
		{"a task that drops its directive's list", "grant", "protect_existing", func(f *forger) {
			f.edit(f.find("task.created"), "data.grant.protect_existing", "")
		}},
	})
}
