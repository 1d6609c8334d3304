// Package manifest knows the files from which package managers work: whether an edit to one changes the project's
// dependencies, and which installed folders are then out of date. It is not public API.
package manifest

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v4"
	"golang.org/x/mod/modfile"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// Language is whose packages a file names, or a folder holds.
type Language string

// The languages.
const (
	Node   Language = "node"
	Python Language = "python"
	Go     Language = "go"
	Rust   Language = "rust"
)

// A kind is one sort of file. Its reader returns the part that decides what is installed.
type kind struct {
	pattern  string
	language Language
	read     func(text []byte) (any, error)
}

var kinds = []kind{
	{"package.json", Node, fields(json.Unmarshal, "dependencies", "devDependencies", "optionalDependencies", "peerDependencies",
		"overrides", "resolutions", "workspaces", "pnpm.overrides", "pnpm.patchedDependencies", "pnpm.packageExtensions")},
	{"package-lock.json", Node, npmLock},
	{"npm-shrinkwrap.json", Node, npmLock},
	{"pnpm-workspace.yaml", Node, fields(yaml.Unmarshal, "packages", "catalog", "catalogs", "overrides", "patchedDependencies", "packageExtensions")},
	{"pnpm-lock.yaml", Node, lines},
	{"yarn.lock", Node, lines},
	{"bun.lock*", Node, lines},

	{"pyproject.toml", Python, fields(toml.Unmarshal, "project.dependencies", "project.optional-dependencies", "dependency-groups",
		"tool.uv.dev-dependencies", "tool.uv.sources", "tool.uv.override-dependencies", "tool.uv.constraint-dependencies",
		"tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group", "tool.pdm.dev-dependencies")},
	{"Pipfile", Python, fields(toml.Unmarshal, "packages", "dev-packages")},
	{"setup.py", Python, matches(`(?s)\w+_requires?\s*=\s*(\[.*?]\s*[,)\n]|\{.*?})`)},
	{"setup.cfg", Python, matches(`(?m)^install_requires.*(\n[ \t].*)*|^\[options\.extras_require].*(\n([^\[\n].*)?)*`)},
	{"uv.lock", Python, packageLock},
	{"poetry.lock", Python, packageLock},
	{"pdm.lock", Python, packageLock},
	{"Pipfile.lock", Python, fields(json.Unmarshal, "default", "develop")},
	{"*requirements*.txt", Python, lines},
	{"*constraints*.txt", Python, lines},

	{"go.mod", Go, goModule},
	{"Cargo.lock", Rust, packageLock},
	{"Cargo.toml", Rust, fields(toml.Unmarshal, "dependencies", "dev-dependencies", "build-dependencies", "target", "patch", "workspace.dependencies")},
}

// A Manifest is a file that names dependencies. A lockfile is one too.
type Manifest struct {
	// Folder is the project that it speaks for.
	Folder string
	kind
}

// At returns the manifest at a path, going by its name.
func At(file string) (Manifest, bool) {
	folder, name := path.Dir(file), path.Base(file)
	if path.Base(folder) == "requirements" {
		folder, name = path.Dir(folder), "requirements-"+name
	}
	for _, k := range kinds {
		if matched, _ := path.Match(k.pattern, name); matched { // the patterns are constants
			return Manifest{folder, k}, true
		}
	}
	return Manifest{}, false
}

// Differs reports whether two texts of the manifest name other dependencies. A missing file is empty. If either text
// cannot be read, any difference counts.
func (m Manifest) Differs(before, after []byte) bool {
	before, after = plain(before), plain(after)
	old, oldErr := m.read(before)
	now, nowErr := m.read(after)
	if oldErr != nil || nowErr != nil {
		return !bytes.Equal(before, after)
	}
	return !reflect.DeepEqual(old, now)
}

// Installed is a folder or a file that a package manager has made.
type Installed struct {
	Language Language
	// Folder is the project that it was made for.
	Folder string
	// Members says that the projects below that folder share it, as the packages of an npm workspace do.
	Members bool
}

// InstalledAt tells what an ignored path holds. has says whether the workspace has a file, ignored or not.
func InstalledAt(name string, has func(file string) bool) (Installed, bool) {
	for ; name != "."; name = path.Dir(name) {
		folder, base := path.Dir(name), path.Base(name)
		switch {
		case base == "node_modules", base == ".yarn" && has(name+"/cache"), strings.HasPrefix(base, ".pnp."):
			return Installed{Language: Node, Folder: folder}, true
		case has(name + "/pyvenv.cfg"):
			return Installed{Language: Python, Folder: folder}, true
		case base == "vendor" && has(name+"/modules.txt"):
			return Installed{Language: Go, Folder: folder}, true
		case base == "vendor" && has(path.Join(folder, "Cargo.toml")):
			return Installed{Language: Rust, Folder: folder}, true
		}
	}
	return Installed{}, false
}

// HasMembers reports whether a package.json declares a workspace.
func HasMembers(packageJSON []byte) bool {
	var p struct{ Workspaces any }
	return json.Unmarshal(plain(packageJSON), &p) == nil && p.Workspaces != nil
}

// Makes reports whether what is installed depends on the manifest. One that merely lies deeper, as a fixture does,
// belongs to another project.
func (m Manifest) Makes(i Installed) bool {
	return m.language == i.Language && (within(i.Folder, m.Folder) || i.Members && within(m.Folder, i.Folder))
}

func within(name, folder string) bool {
	return folder == "." || strings.HasPrefix(name+"/", folder+"/")
}

func plain(text []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
}

type table = map[string]any

func decode(unmarshal func([]byte, any) error, text []byte) (whole table, err error) {
	if len(bytes.TrimSpace(text)) > 0 {
		err = unmarshal(text, &whole)
	}
	return whole, err
}

// fields reads the named parts of a document. A dot in a name leads into a table.
func fields(unmarshal func([]byte, any) error, names ...string) func([]byte) (any, error) {
	return func(text []byte) (any, error) {
		whole, err := decode(unmarshal, text)
		found := table{}
		for _, name := range names {
			var value any = whole
			for key := range strings.SplitSeq(name, ".") {
				inner, _ := value.(table)
				value = inner[key]
			}
			if !empty(value) {
				found[name] = value
			}
		}
		return found, err
	}
}

func empty(value any) bool {
	switch v := value.(type) {
	case table:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return value == nil
}

// npmLock leaves out the project's own packages, whose versions change with each release.
func npmLock(text []byte) (any, error) {
	whole, err := decode(json.Unmarshal, text)
	packages, listed := whole["packages"].(table)
	if !listed {
		return whole["dependencies"], err // the first format
	}
	maps.DeleteFunc(packages, func(place string, _ any) bool { return !strings.Contains(place, "node_modules/") })
	if len(packages) == 0 {
		return nil, err
	}
	return packages, err
}

// packageLock reads a list of packages in TOML. Of the project's own, it leaves out the version.
func packageLock(text []byte) (any, error) {
	var lock struct{ Package []table }
	err := toml.Unmarshal(text, &lock)
	for _, p := range lock.Package {
		source, _ := p["source"].(table)
		ownInCargo := p["source"] == nil && p["files"] == nil
		if ownInCargo || source["editable"] != nil || source["virtual"] != nil {
			delete(p, "version")
		}
	}
	return lock.Package, err
}

func goModule(text []byte) (any, error) {
	file, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		return nil, err
	}
	var modules []string
	for _, r := range file.Require {
		modules = append(modules, r.Mod.String())
	}
	for _, r := range file.Replace {
		modules = append(modules, r.Old.String()+" => "+r.New.String())
	}
	slices.Sort(modules)
	return modules, nil
}

var comment = lazy.Regexp(`(^|\s)#.*`)

// lines leaves out comments and blank lines.
func lines(text []byte) (any, error) {
	var kept []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(comment().ReplaceAllString(line, "")); line != "" {
			kept = append(kept, line)
		}
	}
	return kept, nil
}

// matches reads the parts of a text that an expression finds.
func matches(expression string) func([]byte) (any, error) {
	re := lazy.Regexp(expression)
	return func(text []byte) (any, error) { return lines(bytes.Join(re().FindAll(text, -1), []byte("\n"))) }
}
