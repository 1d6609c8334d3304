package toolchain

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	miseData   = folder{"MISE_DATA_DIR", ".local/share/mise"}
	miseConfig = folder{"MISE_CONFIG_DIR", ".config/mise"}
	miseState  = folder{"MISE_STATE_DIR", ".local/state/mise"}
)

// The files that mise reads, as globs in rising rank. ENV stands for each name in MISE_ENV.
var (
	miseGlobalFiles = []string{
		"conf.d/*.toml", "config.toml", "mise.toml", "config.local.toml", "mise.local.toml",
		"config.ENV.toml", "mise.ENV.toml", "config.ENV.local.toml", "mise.ENV.local.toml",
	}
	miseFolderFiles = []string{
		".tool-versions", ".config/mise/conf.d/*.toml", ".config/mise/config.toml", ".config/mise/mise.toml", ".config/mise.toml",
		".mise/config.toml", "mise/config.toml", "mise.toml", ".mise.toml",
		".config/mise/config.local.toml", ".config/mise/mise.local.toml", ".config/mise.local.toml",
		".mise/config.local.toml", "mise/config.local.toml", "mise.local.toml", ".mise.local.toml",
		".config/mise/config.ENV.toml", ".config/mise.ENV.toml", "mise/config.ENV.toml", "mise.ENV.toml", ".mise/config.ENV.toml", ".mise.ENV.toml",
		".config/mise/config.ENV.local.toml", ".config/mise.ENV.local.toml", "mise/config.ENV.local.toml", "mise.ENV.local.toml",
		".mise/config.ENV.local.toml", ".mise.ENV.local.toml",
	}
)

// idiomaticFiles are other managers' files. mise reads one, below its own in rank, if a setting names the tool.
var idiomaticFiles = map[string]string{
	".nvmrc": "node", ".node-version": "node", ".python-version": "python", ".ruby-version": "ruby", ".go-version": "go", ".java-version": "java",
}

// miseSettings bear on which version runs.
var miseSettings = []string{"idiomatic_version_file_enable_tools", "disable_tools", "enable_tools", "experimental", "lockfile", "asdf_compat"}

// miseNames are the second names of some tools.
var miseNames = map[string]string{"nodejs": "node", "golang": "go"}

// miseChoices is all that is kept of mise's files. The rest, such as [env] and a tool's options, can hold secrets.
type miseChoices struct {
	Tools    toolVersions   `toml:"tools"`
	Aliases  map[string]any `toml:"tool_alias,omitempty"`
	Settings map[string]any `toml:"settings"`
}

func (c *miseChoices) overlay(higher miseChoices) {
	maps.Copy(c.Tools, higher.Tools)
	maps.Copy(c.Aliases, higher.Aliases)
	maps.Copy(c.Settings, higher.Settings)
}

func newMiseChoices() miseChoices {
	return miseChoices{toolVersions{}, map[string]any{}, map[string]any{}}
}

// pathWithMiseShims returns the command's PATH. An activated mise rewrites PATH at each prompt, for the
// shell's folder. A command has no prompt, so it gets the shims, which look at its own folder.
func pathWithMiseShims(u user) string {
	data := u.locate(miseData)
	shims := filepath.Join(data, "shims")
	if u.env["MISE_SHELL"] == "" || !filepath.IsAbs(shims) || !exists(shims) {
		return u.env["PATH"]
	}
	path := filepath.SplitList(u.env["PATH"])
	first := slices.IndexFunc(path, func(dir string) bool { return within(dir, filepath.Join(data, "installs")) })
	path = slices.Insert(path, max(first, 0), shims)
	path = slices.DeleteFunc(path, func(dir string) bool { return within(dir, filepath.Join(data, "installs")) })
	return strings.Join(path, string(filepath.ListSeparator))
}

// prepareMise merges the global files and those above the workspace into one global file, and keeps mise from looking further.
func (p *preparation) prepareMise() {
	if p.vars[miseData.variable] == "" {
		return
	}
	choices := newMiseChoices()
	for _, file := range p.miseGlobals() {
		choices.overlay(p.readMise(file))
	}
	p.trustMise(choices.Settings["trusted_config_paths"])

	idiomatic := slices.Concat(texts(choices.Settings["idiomatic_version_file_enable_tools"]),
		strings.Split(p.vars["MISE_IDIOMATIC_VERSION_FILE_ENABLE_TOOLS"], ","))
	for _, dir := range slices.Backward(p.miseParents()) {
		for _, file := range p.miseFilesIn(dir, idiomatic) {
			if !within(file, p.user.locate(miseConfig)) {
				choices.overlay(p.readMise(file))
			}
		}
	}
	p.addIgnoredMiseFiles(&choices, idiomatic)

	maps.DeleteFunc(choices.Settings, func(name string, _ any) bool { return !slices.Contains(miseSettings, name) })
	p.vars["MISE_GLOBAL_CONFIG_FILE"] = p.writeTOML(".config/mise/config.toml", choices)
	p.vars["MISE_CEILING_PATHS"] = filepath.Dir(p.run.Inside.Work)
	if !p.run.Remote {
		p.vars["MISE_OFFLINE"] = "1"
	}
}

func (p *preparation) miseGlobals() []string {
	if file := p.user.env["MISE_GLOBAL_CONFIG_FILE"]; file != "" {
		return []string{file}
	}
	return append([]string{filepath.Join(p.user.home, ".tool-versions")}, p.miseGlob(p.user.locate(miseConfig), miseGlobalFiles)...)
}

// miseParents lists the folders above the workspace that mise searches, nearest first.
func (p *preparation) miseParents() []string {
	dirs := parents(p.run.Workspace)
	ceilings := filepath.SplitList(p.user.env["MISE_CEILING_PATHS"])
	if end := slices.IndexFunc(dirs, func(dir string) bool { return slices.Contains(ceilings, dir) }); end >= 0 {
		return dirs[:end]
	}
	return dirs
}

func (p *preparation) miseFilesIn(dir string, idiomatic []string) []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(idiomaticFiles)) {
		if slices.Contains(idiomatic, idiomaticFiles[name]) {
			names = append(names, name)
		}
	}
	files := p.miseGlob(dir, append(names, miseFolderFiles...))
	return slices.DeleteFunc(files, func(file string) bool { return filepath.Ext(file) != ".toml" && !p.user.isVersionFile(file) })
}

func (p *preparation) miseGlob(dir string, patterns []string) []string {
	var files []string
	for _, pattern := range patterns {
		if !strings.Contains(pattern, "ENV") {
			files = append(files, glob(dir, pattern)...)
			continue
		}
		for _, env := range strings.FieldsFunc(p.vars["MISE_ENV"], func(r rune) bool { return r == ',' }) {
			files = append(files, glob(dir, strings.Replace(pattern, "ENV", env, 1))...)
		}
	}
	return files
}

// addIgnoredMiseFiles stands in for files such as mise.local.toml, which git ignores and a stage lacks.
func (p *preparation) addIgnoredMiseFiles(choices *miseChoices, idiomatic []string) {
	var unreadable []string
	observed, outranking := toolVersions{}, toolVersions{}
	for _, file := range p.miseFilesIn(p.run.Workspace, idiomatic) {
		if !p.ignored(file) {
			// A fault in this file is the candidate's to mend, and mise's to report.
			content, _ := readMise(file)
			maps.Copy(observed, content.Tools)
			maps.DeleteFunc(outranking, func(tool string, _ []string) bool { return content.Tools[tool] != nil })
			continue
		}
		content := p.readMise(file)
		choices.overlay(content)
		unreadable = append(unreadable, p.inside(file))
		for tool, versions := range content.Tools {
			if observed[tool] != nil {
				outranking[tool] = versions
			}
		}
	}
	for tool, versions := range outranking {
		p.force("MISE", tool, versions)
	}
	if len(unreadable) > 0 {
		p.vars["MISE_IGNORED_CONFIG_PATHS"] = strings.Join(unreadable, string(filepath.ListSeparator))
	}
}

// trustMise trusts in the command's folder what the user has trusted in the workspace.
func (p *preparation) trustMise(setting any) {
	var trusted []string
	for _, dir := range slices.Concat(texts(setting), filepath.SplitList(p.user.env["MISE_TRUSTED_CONFIG_PATHS"])) {
		if rest, ok := strings.CutPrefix(dir, "~"); ok {
			dir = p.user.home + rest
		}
		if dir = resolved(dir); within(p.run.Workspace, dir) {
			dir = p.run.Workspace
		}
		trusted = append(trusted, dir)
	}
	for _, record := range glob(p.user.locate(miseState), "trusted-configs/*") {
		if dir, err := os.Readlink(record); err == nil {
			trusted = append(trusted, dir)
		}
	}
	var inside []string
	for _, dir := range trusted {
		if within(dir, p.run.Workspace) {
			inside = append(inside, p.inside(dir))
		}
	}
	if len(inside) > 0 {
		p.vars["MISE_TRUSTED_CONFIG_PATHS"] = strings.Join(inside, string(filepath.ListSeparator))
	}
}

func (p *preparation) readMise(file string) miseChoices {
	choices, err := readMise(file)
	p.check(err)
	return choices
}

func readMise(file string) (miseChoices, error) {
	choices := newMiseChoices()
	choose := func(tool string, versions []string) {
		if !strings.Contains(tool+strings.Join(versions, ""), "://") { // a URL can hold a password
			choices.Tools[cmp.Or(miseNames[tool], tool)] = versions
		}
	}
	if tool := idiomaticFiles[filepath.Base(file)]; tool != "" {
		if versions := slices.Concat(words(readText(file))...); len(versions) > 0 {
			choose(tool, []string{strings.TrimPrefix(versions[0], "v")})
		}
		return choices, nil
	}
	if filepath.Ext(file) != ".toml" {
		for tool, versions := range readToolVersions(file) {
			choose(tool, versions)
		}
		return choices, nil
	}

	var content struct {
		Tools, Settings, Alias map[string]any
		ToolAlias              map[string]any `toml:"tool_alias"`
	}
	if err := readTOML(file, &content); err != nil {
		return choices, err
	}
	var lock struct{ Tools map[string]any }
	_ = readTOML(filepath.Join(filepath.Dir(file), "mise.lock"), &lock) // mise too goes on without a broken one
	for tool, request := range content.Tools {
		choose(tool, locked(miseVersions(request), miseVersions(lock.Tools[tool])))
	}
	maps.Copy(choices.Settings, content.Settings)
	maps.Copy(choices.Aliases, content.Alias)
	maps.Copy(choices.Aliases, content.ToolAlias)
	maps.DeleteFunc(choices.Aliases, func(_ string, alias any) bool { return strings.Contains(fmt.Sprint(alias), "://") })
	return choices, nil
}

// miseVersions reads a tool's entry: a version, a table with one, or a list of those.
func miseVersions(request any) []string {
	switch request := request.(type) {
	case string:
		return []string{request}
	case map[string]any:
		for _, kind := range []string{"path", "prefix", "ref"} {
			if value, ok := request[kind].(string); ok {
				return []string{kind + ":" + value}
			}
		}
		return texts(request["version"])
	case []any:
		var versions []string
		for _, one := range request {
			versions = append(versions, miseVersions(one)...)
		}
		return versions
	}
	return nil
}

// locked replaces each request by the locked version that meets it, if there is one.
func locked(requests, lock []string) []string {
	for i, request := range requests {
		for _, version := range lock {
			if request == "latest" || strings.HasPrefix(version, request+".") {
				requests[i] = version
			}
		}
	}
	return requests
}

// texts reads a TOML value that is a string or a list of them.
func texts(value any) []string {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	var found []string
	for _, item := range list {
		if text, ok := item.(string); ok {
			found = append(found, text)
		}
	}
	return found
}
