package gitcommit_test

import (
	"testing"

	. "github.com/tenon-runtime/tenon/test/treetest"
)

func TestTheCommitHoldsWhatGitAddStores(t *testing.T) {
	const attributes = ".gitattributes"
	// Each file of head is committed as it is, before the rules are in force.
	head := Files{"lf": "1\n", "crlf": "1\r\n", "deep/lf": "1\n"}
	edits := Files{"lf": Mode(0o755, "$Id: 0 $\r\n"), "crlf": "2\r\n", "deep/lf": "2\r\n", "deep/new": Mode(0o755, "3\r\n")}
	for name, c := range map[string]struct {
		rules, changed Files
		setting        []string
	}{
		"no rule":                  {},
		"text=auto":                {rules: Files{attributes: "* text=auto eol=lf\n"}},
		"text":                     {rules: Files{attributes: "* text eol=crlf\n"}},
		"ident":                    {rules: Files{attributes: "* ident\n"}},
		"a folder's own rule":      {rules: Files{attributes: "* text\n", "deep/" + attributes: "lf -text\n"}},
		"a rule that it brings":    {changed: Files{attributes: "* text\n"}},
		"the repository's own":     {rules: Files{".git/info/attributes": "* text\n"}},
		"the user's own":           {rules: Files{".git/mine": "* text\n"}, setting: []string{"core.attributesFile", ".git/mine"}},
		"autocrlf":                 {setting: []string{"core.autocrlf", "input"}},
		"modes that are not noted": {setting: []string{"core.fileMode", "false"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, to := Write(t, Repo(t, t.TempDir(), head), c.rules), edits.With(c.changed)
			if c.setting != nil {
				Git(t, dir, append([]string{"config"}, c.setting...)...)
			}
			_, err := commit(t, dir, head, to)
			Must(t, err)
			Write(t, dir, to)
			for path := range to {
				Git(t, dir, "add", path)
			}
			if differs := Git(t, dir, "diff", "--cached", "--raw", "tenon/t-1"); differs != "" {
				t.Errorf("git add stores something else:\n%s", differs)
			}
		})
	}
}
