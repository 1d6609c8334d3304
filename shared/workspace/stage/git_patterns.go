package stage

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// userAttributes is the file for the attributes that those in the working tree override.
const userAttributes = "info/user-attributes"

// addPatterns gives g the ignore patterns and attributes that come from outside the workspace.
func (g *privateGit) addPatterns(deps []Dep) error {
	ignores, err := g.fromAbove(".gitignore", gitrepo.IgnoresBelow)
	if err != nil {
		return err
	}
	ignores = append(gitrepo.IgnoresBelow(g.Excludes, g.Prefix), ignores...)
	if g.Ignored {
		ignores = append(ignores, "*\n"...)
	}
	g.files["info/exclude"] = append(ignores, depPatterns(g.Dir, deps)...)

	user, err := gitrepo.ReadSetting(g.Config.AttributesFile)
	if err != nil {
		return err
	}
	above, err := g.fromAbove(".gitattributes", gitrepo.AttributesBelow)
	if err != nil {
		return err
	}
	g.files[userAttributes] = append(gitrepo.AttributesBelow(user, g.Prefix), above...)
	g.set("core.attributesfile", g.fromTop(userAttributes))

	own, err := gitrepo.ReadSetting(filepath.Join(g.Repo.CommonDir, "info", "attributes"))
	g.files["info/attributes"] = gitrepo.AttributesBelow(own, g.Prefix)
	return err
}

// fromAbove joins the files of this name in the folders above the workspace, the weakest first.
func (g *privateGit) fromAbove(name string, rewrite func(text []byte, below string) []byte) (all []byte, err error) {
	for dir, below := g.Repo.Top, g.Prefix; below != ""; {
		text, err := gitrepo.ReadTreeSetting(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		all = append(all, rewrite(text, below)...)
		next, rest, _ := strings.Cut(below, "/")
		dir, below = filepath.Join(dir, next), rest
	}
	return all, nil
}

// depPatterns hides each dep in dir, since a pattern such as node_modules/ does not match a link.
func depPatterns(dir string, deps []Dep) (patterns []byte) {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?").Replace
	for _, dep := range deps {
		if path, inside := strings.CutPrefix(dep.Path, dir); inside {
			patterns = fmt.Appendf(patterns, "/%s\n", escape(path))
		}
	}
	return patterns
}
