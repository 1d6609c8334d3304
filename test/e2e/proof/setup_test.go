package proof

import (
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestCorruptionsOfSetup(t *testing.T) {
	t.Parallel()
	export := new(made).once(t, func(s *harness.Stack, dir string) {
		p := player{t, s}
		s.AddActor("bot")
		s.Workspace("shop", map[string]string{"lock": "1\n"})
		p.send("owner", protocol.VerbDirectiveOpen, "", `{"id":"bumps","holder":"bot","net":["*.pkg.test"],"accept":["auto"],"checks":[{"run":"true"}]}`)
		p.send("bot", protocol.VerbTaskRun, "", `{"files":{"lock":"2\n"},"setup":[{"run":"mkdir mods","inputs":["lock"],"outputs":["mods"],"net":["eu.pkg.test"]}]}`)
		s.Tenon("", "export", dir).Want(0)
	})
	verdict := func(pairs ...string) func(*forger) {
		return func(f *forger) { f.edit(f.find("check.completed"), pairs...) }
	}
	run := func(fields string) func(*forger) { return verdict("data.setup", `[{`+fields+`}]`) }
	testCorruptions(t, export, []corruption{
		{"a step that asks for more than the directive has", "grant", "setup step 1 is wider", func(f *forger) { f.replace("eu.pkg.test", "eu.xyz.test") }},
		{"a host that only the directive has", "grant", "us.pkg.test:443", run(`"step":1,"outcome":"ran","exit":0,"net":{"reached":["us.pkg.test:443"]}`)},
		{"a step that the task lacks", "grant", "no setup step 2", run(`"step":2,"outcome":"reused"`)},
		{"a pass with no setup", "check", "without the outputs", verdict("data.setup", `[]`)},
		{"the user's own outputs for changed inputs", "check", "does not fit", run(`"step":1,"outcome":"own","changed":true`)},
		{"time that is not charged", "budget", "leave out", run(`"step":1,"outcome":"ran","exit":0,"seconds":9999`)},
		{"a failure that is not the change's", "check", "its verdict is", verdict("data.verdict", `"fail"`, "data.message", `"no"`, "data.exit", "null",
			"data.setup", `[{"step":1,"outcome":"failed","exit":1}]`)},
	})
}
