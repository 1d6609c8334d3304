package stage

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// carried are the settings that reach a stage as they are, besides the conversions. They change what everyday
// commands do or print, and none is a place for a secret or a URL. A "*" stands for any subsection.
var carried = strings.Fields(`
	add.ignoreerrors am.keepcr am.threeway apply.ignorewhitespace apply.whitespace checkout.defaultremote checkout.guess
	clean.requireforce commit.cleanup core.abbrev core.commentchar core.commentstring core.quotepath core.safecrlf core.usereplacerefs
	core.whitespace diff.algorithm diff.context diff.ignoresubmodules diff.mnemonicprefix diff.noprefix diff.renamelimit
	diff.renames diff.submodule diff.*.binary diff.*.xfuncname grep.extendedregexp grep.linenumber grep.patterntype
	i18n.commitencoding i18n.logoutputencoding init.defaultbranch log.date log.follow merge.autostash merge.conflictstyle
	merge.directoryrenames merge.ff merge.renamelimit merge.renames merge.renormalize merge.*.driver merge.*.recursive
	rebase.autosquash rebase.autostash rebase.updaterefs stash.index status.branch status.relativepaths status.renames
	status.short status.showuntrackedfiles submodule.active submodule.recurse submodule.*.active submodule.*.ignore
	tag.sort versionsort.suffix lfs.fetchexclude lfs.fetchinclude
`)

// wholeOnly are carried too, unless the stage holds only a subfolder of the repository.
var wholeOnly = []string{"attr.tree", "core.sparsecheckout", "core.sparsecheckoutcone", "sparse.expectfilesoutsideofpatterns"}

func (g *privateGit) set(name, value string) {
	g.settings = append(g.settings, gitrepo.Setting{Name: name, Value: value})
}

func (g *privateGit) addSettings() {
	g.settings = slices.Concat(g.Config.Format(), g.Config.Identity(), g.Config.Conversions())
	g.set("gc.auto", "0")
	g.set("maintenance.auto", "false")
	g.set("lfs.skipdownloaderrors", "false") // or a .lfsconfig could have a pointer written for a missing object
	if g.Prefix == "" {
		g.settings = append(g.settings, g.Config.Only(wholeOnly...)...)
	}
	for _, setting := range g.Config.Settings {
		section, subsection, key := setting.Parts()
		kind := setting.Name
		if subsection != "" {
			kind = section + ".*." + key
		}
		switch {
		case slices.Contains(carried, kind):
			g.set(setting.Name, setting.Value)
		case kind == "submodule.*.url" && !g.saysIfActive(subsection):
			g.set("submodule."+subsection+".active", "true") // which is what having a URL means
		case kind == "extensions.partialclone", kind == "remote.*.promisor":
			g.set("extensions.partialclone", "unreachable") // git then bears with missing objects, and fetches none
		}
	}
}

func (g *privateGit) saysIfActive(submodule string) bool {
	return len(g.Config.Only("submodule.active", "submodule."+submodule+".active")) > 0
}
