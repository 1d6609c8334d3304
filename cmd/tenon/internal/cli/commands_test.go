package cli

import (
	"strings"
	"testing"
)

func TestACommandThatIsBuiltAloneIsTheOneThatTheHelpLists(t *testing.T) {
	all := new(app).root()
	for _, s := range new(app).sections() {
		for _, c := range s.commands {
			typed := []string{c.name}
			alone, _, err := (&app{args: typed}).root().Find(typed)
			listed, _, _ := all.Find(typed)
			if err != nil || alone.Name() != c.name || alone.UsageString() != listed.UsageString() {
				t.Errorf("%s alone is %s (%v):\n%s", c.name, alone.Name(), err, alone.UsageString())
			}
		}
	}
}

func TestTheTypedCommandIsFoundBehindFlags(t *testing.T) {
	for line, want := range map[string]string{
		"show t-1": "show", "--home run --json show t-1": "show", "--as=bot directive show x": "directive",
		"": "", "--home show": "", "help show": "", "shwo run": "", "-- show": "", "__complete show": "",
	} {
		a := new(app)
		if typed, _ := typedCommand(a.root(), a.sections(), strings.Fields(line)); typed.name != want {
			t.Errorf("%q names %q, want %q", line, typed.name, want)
		}
	}
}
