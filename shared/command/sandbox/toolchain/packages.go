package toolchain

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// interpreters decide what an installer builds, though its command does not name them.
var interpreters = []string{"node", "python3", "python", "rustc", "cc"}

var commandWord = lazy.Regexp(`[\w.+-]+`)

// Identity returns a text that changes when a shell command would get other programs, or other versions of them.
// Behind a version manager's shim, it sees the variables that choose a version and the version files above the workspace.
func (s Set) Identity(command, workspace string) string {
	var text strings.Builder
	for _, program := range slices.Concat(commandWord().FindAllString(command, -1), interpreters) {
		for _, dir := range s.user.path {
			file := resolved(filepath.Join(dir, program))
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				fmt.Fprintf(&text, "%q %d %d\n", file, info.Size(), info.ModTime().UnixNano())
				break
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.vars)) {
		if matchesAny(versionVariables, name) {
			fmt.Fprintf(&text, "%s=%q\n", name, s.vars[name])
		}
	}
	for _, dir := range append(parents(filepath.Join(workspace, "file")), s.user.home) {
		for _, name := range versionFiles {
			fmt.Fprintf(&text, "%q\n", readText(filepath.Join(dir, name)))
		}
	}
	for _, file := range []string{s.vars["PYENV_ROOT"] + "/version", s.vars["RUSTUP_HOME"] + "/settings.toml"} {
		fmt.Fprintf(&text, "%q\n", readText(file))
	}
	return text.String()
}

// HasPackages reports whether the user's own folder for a variable, which every command can read, holds each package that
// these files name. read gives a file's text.
func (s Set) HasPackages(variable string, files []string, read func(file string) ([]byte, error)) bool {
	name, has := "go.mod", s.hasModules
	if variable == "CARGO_HOME" {
		name, has = "Cargo.lock", s.hasCrates
	}
	found := false
	for _, file := range files {
		if path.Base(file) != name {
			continue
		}
		if text, err := read(file); err != nil || !has(text) {
			return false
		}
		found = true
	}
	return found
}

func (s Set) hasModules(goMod []byte) bool {
	file, err := modfile.Parse("go.mod", goMod, nil)
	if err != nil {
		return false
	}
	for _, required := range file.Require {
		m := required.Mod
		for _, r := range file.Replace {
			if r.Old.Path == required.Mod.Path && (r.Old.Version == "" || r.Old.Version == required.Mod.Version) {
				m = r.New
			}
		}
		if m.Version == "" {
			continue // a folder
		}
		name, _ := module.EscapePath(m.Path) // what is malformed is then not found
		version, _ := module.EscapeVersion(m.Version)
		if s.goModules == "" || !exists(filepath.Join(s.goModules, name+"@"+version)) {
			return false
		}
	}
	return true
}

func (s Set) hasCrates(cargoLock []byte) bool {
	var lock struct {
		Package []struct{ Name, Version, Source string }
	}
	if toml.Unmarshal(cargoLock, &lock) != nil {
		return false
	}
	for _, p := range lock.Package {
		if p.Source != "" && len(glob(s.crates, "registry/src/*/"+p.Name+"-"+p.Version)) == 0 {
			return false
		}
	}
	return true
}
