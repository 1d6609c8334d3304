package proof

import (
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestCorruptionsOfNet(t *testing.T) {
	t.Parallel()
	export := new(made).once(t, func(s *harness.Stack, dir string) {
		p := player{t, s}
		s.AddActor("bot")
		s.Workspace("shop", map[string]string{"a.txt": "draft\n"})
		p.send("owner", protocol.VerbDirectiveOpen, "", `{"id":"narrow","holder":"bot","net":["*.cdn.test","pkg.test"],"accept":["auto"],"checks":[{"file":"a.txt"}]}`)
		p.send("bot", protocol.VerbTaskRun, "", `{"directive":"narrow","net":["*.eu.cdn.test"],"files":{"a.txt":"done\n"}}`)
		s.Tenon("", "export", dir).Want(0)
	})
	recorded := func(kind, traffic string) func(*forger) {
		return func(f *forger) { f.edit(f.find(kind), "data.net", traffic) }
	}
	within := newForger(t, export)
	recorded("call.completed", `{"reached":["a.eu.cdn.test:443"],"refused":["pkg.test:443"]}`)(within)
	if report := within.audit(); !report.OK {
		t.Errorf("traffic within the grant:\n%s", report)
	}
	testCorruptions(t, export, []corruption{
		{"a host that only the directive has", "grant", "pkg.test:443", recorded("call.completed", `{"reached":["pkg.test:443"]}`)},
		{"another port", "grant", "a.eu.cdn.test:22", recorded("check.completed", `{"reached":["a.eu.cdn.test:22"]}`)},
		{"a look-alike", "grant", "xeu.cdn.test:443", recorded("action.completed", `{"failed":["xeu.cdn.test:443"]}`)},
		{"a task that asks for more", "grant", "net", func(f *forger) { f.replace("*.eu.cdn.test", "*.test") }},
		{"a grant that is wider than was asked", "grant", "net", func(f *forger) { f.edit(f.find("task.created"), "data.grant.net", `["*.cdn.test"]`) }},
	})
}
