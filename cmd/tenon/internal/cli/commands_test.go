package cli

import "testing"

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
