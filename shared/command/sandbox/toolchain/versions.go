package toolchain

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A manager takes the nearest file that names a version. The files in the command's
// folder are the candidate's, and the manager reads them itself. What it would find
// after them in the workspace is handed to it here, at a lower rank than they have.

// outerFiles lists the version files that count in the workspace and are no part of a
// stage, nearest first: one at its top that git ignores, and those in the folders above.
func (p *preparation) outerFiles(name string) []string {
	files := p.filesAbove(p.run.Workspace, name)
	if own := filepath.Join(p.run.Workspace, name); p.ignored(own) && p.user.isVersionFile(own) {
		return append([]string{own}, files...)
	}
	return files
}

func (p *preparation) filesAbove(dir, name string) []string {
	var files []string
	for _, parent := range parents(dir) {
		if file := filepath.Join(parent, name); p.user.isVersionFile(file) {
			files = append(files, file)
		}
	}
	return files
}

// showVersionFiles opens the files that a tool comes upon above the command's folder.
func (p *preparation) showVersionFiles() {
	for _, name := range versionFiles {
		for _, file := range p.filesAbove(p.run.Inside.Work, name) {
			p.add(file)
		}
	}
}

// versionHook keeps a version that a variable or a file in the command's folder gave.
const versionHook = `if [[ -z $%[1]s_VERSION || -n $%[1]s_VERSION_FILE && $%[1]s_VERSION_FILE != %[2]s/* ]]; then
  %[1]s_VERSION=%[3]s
fi
`

// prepareHooked serves pyenv and rbenv, which run a hook after they have chosen a version.
func (p *preparation) prepareHooked(manager, name string) {
	root, files := p.vars[manager+"_ROOT"], p.outerFiles(name)
	if root == "" || len(files) == 0 && len(p.filesAbove(p.run.Inside.Work, name)) == 0 {
		return
	}
	files = append(files, filepath.Join(root, "version"))
	var versions []string
	for _, line := range words(readText(files[0])) {
		versions = append(versions, line[0])
	}
	hook := fmt.Sprintf(versionHook, manager, shellQuote(p.run.Inside.Work), shellQuote(strings.Join(versions, ":")))
	script := p.write("."+strings.ToLower(manager)+".d/version-name/workspace.bash", hook)
	p.vars[manager+"_HOOK_PATH"] = filepath.Dir(filepath.Dir(script))
}

// skipRehash lets pip install under pyenv, which would fail afterwards as it rewrote the user's shims.
func (p *preparation) skipRehash() {
	if p.vars["PYENV_ROOT"] != "" && (p.run.Remote || p.run.Proxied) {
		script := p.write(".pyenv.d/exec/no-rehash.bash", "pyenv-rehash() { :; }\nexport -f pyenv-rehash\n")
		p.vars["PYENV_HOOK_PATH"] = filepath.Dir(filepath.Dir(script))
	}
}

// toolVersions maps each tool to its versions, the preferred one first.
type toolVersions map[string][]string

func readToolVersions(path string) toolVersions {
	tools := toolVersions{}
	for _, line := range words(readText(path)) {
		tools[line[0]] = line[1:]
	}
	return tools
}

// force sets the variable that outranks every file, unless the caller has set it.
func (p *preparation) force(manager, tool string, versions []string) {
	name := manager + "_" + strings.ToUpper(strings.ReplaceAll(tool, "-", "_")) + "_VERSION"
	if p.vars[name] == "" && !strings.ContainsAny(name, "=\x00") {
		p.vars[name] = strings.Join(versions, " ")
	}
}

// prepareAsdf merges the outer files into that of the private home, where asdf looks last.
func (p *preparation) prepareAsdf() {
	name := filepath.Base(cmp.Or(p.vars["ASDF_TOOL_VERSIONS_FILENAME"], p.vars["ASDF_DEFAULT_TOOL_VERSIONS_FILENAME"], ".tool-versions"))
	wanted := readToolVersions(filepath.Join(p.user.home, name))
	for _, file := range slices.Backward(p.outerFiles(name)) {
		maps.Copy(wanted, readToolVersions(file))
	}
	var text strings.Builder
	for _, tool := range slices.Sorted(maps.Keys(wanted)) {
		fmt.Fprintln(&text, tool, strings.Join(wanted[tool], " "))
	}
	if len(wanted) > 0 {
		p.write(name, text.String())
	}
	if p.vars["ASDF_DATA_DIR"] == "" {
		return
	}
	for line := range strings.Lines(readText(p.user.locate(folder{"ASDF_CONFIG_FILE", ".asdfrc"}))) {
		if strings.HasPrefix(line, "legacy_version_file") {
			p.write(".asdfrc", line)
		}
	}
	// Before the home, asdf comes to the folders above a stage, which are not those above the workspace.
	met := toolVersions{}
	for _, file := range slices.Backward(p.filesAbove(p.run.Inside.Work, name)) {
		p.add(file)
		maps.Copy(met, readToolVersions(file))
	}
	own := readToolVersions(filepath.Join(p.run.Host.Work, name))
	for tool, versions := range met {
		if own[tool] == nil && wanted[tool] != nil && !slices.Equal(versions, wanted[tool]) {
			p.force("ASDF", tool, wanted[tool])
		}
	}
}

// rustupFiles are in the order in which rustup prefers them.
var rustupFiles = []string{"rust-toolchain", "rust-toolchain.toml"}

type rustupSettings struct {
	Version   string            `toml:"version"`
	Host      string            `toml:"default_host_triple,omitempty"`
	Default   string            `toml:"default_toolchain,omitempty"`
	Profile   string            `toml:"profile,omitempty"`
	Overrides map[string]string `toml:"overrides"`
}

// prepareRustup gives rustup a folder of its own, whose overrides name the command's
// folder. One more, on the folder above that, stands for all that lies outside.
func (p *preparation) prepareRustup() {
	root := p.vars["RUSTUP_HOME"]
	if root == "" {
		return
	}
	var settings rustupSettings
	p.check(readTOML(filepath.Join(root, "settings.toml"), &settings))
	overrides := map[string]string{}
	for dir, toolchain := range settings.Overrides {
		if within(dir, p.run.Workspace) {
			overrides[p.inside(dir)] = toolchain
		}
	}
	outer := p.rustupChoice(append([]string{p.run.Workspace}, parents(p.run.Workspace)...), settings)
	met := p.rustupChoice(parents(p.run.Inside.Work), settings)
	if len(overrides) == 0 && outer == met {
		return
	}
	if outer != "" {
		overrides[filepath.Dir(p.run.Inside.Work)] = outer
	}
	settings.Overrides = overrides
	p.lend(".rustup", root, "toolchains", "*")
	p.vars["RUSTUP_HOME"] = filepath.Dir(p.writeTOML(".rustup/settings.toml", settings))
}

// rustupChoice returns the toolchain that the first of the folders names, or the default.
// Of the workspace itself, only an ignored file counts.
func (p *preparation) rustupChoice(dirs []string, settings rustupSettings) string {
	for _, dir := range dirs {
		if toolchain := settings.Overrides[dir]; toolchain != "" && dir != p.run.Workspace {
			return toolchain
		}
		for _, name := range rustupFiles {
			if file := filepath.Join(dir, name); p.user.isVersionFile(file) && (dir != p.run.Workspace || p.ignored(file)) {
				return cmp.Or(p.rustupChannel(file), settings.Default)
			}
		}
	}
	return settings.Default
}

func (p *preparation) rustupChannel(file string) string {
	if lines := words(readText(file)); len(lines) == 1 && len(lines[0]) == 1 && filepath.Ext(file) != ".toml" {
		return lines[0][0]
	}
	var content struct {
		Toolchain struct{ Channel, Path string }
	}
	p.check(readTOML(file, &content))
	return cmp.Or(content.Toolchain.Channel, content.Toolchain.Path)
}
