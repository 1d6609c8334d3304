package starter

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// addSetup adds a step for each lockfile at the root of a repository, for the registries that the user has.
func (p *Plan) addSetup(r repo, u User) {
	for _, find := range []func(repo, User) *draft{goSetup, nodeSetup, uvSetup, pipSetup, cargoSetup} {
		d := find(r, u)
		switch {
		case d == nil:
			continue
		case d.unusable:
			p.Notes = append(p.Notes, "there is no setup step for "+d.lockfile+", since a registry's address may hold a credential, or is no web address; write one by hand")
			continue
		case d.needsLogin:
			p.Notes = append(p.Notes, "a registry for "+d.lockfile+" has a credential, which was not copied; if the setup step needs it, pass it with env")
		}
		p.Setup = append(p.Setup, d.SetupStep)
		// The step installs whatever the lockfile says, and that includes the test runner. go.sum only vouches for go.mod.
		if d.lockfile != "go.sum" {
			p.Protect = union(p.Protect, []string{d.lockfile})
		}
		p.Notes = slices.DeleteFunc(p.Notes, func(note string) bool { return d.installs != "" && strings.HasPrefix(note, d.installs) })
	}
}

// newDraft begins a step for the first of the lockfiles that is the project's own, or returns nil.
func newDraft(r repo, lockfiles ...string) *draft {
	for _, name := range lockfiles {
		if slices.Contains(r.files, name) {
			return &draft{lockfile: name}
		}
	}
	return nil
}

// everywhere returns the name of a manifest, as a pattern if the project has others below its root.
func (r repo) everywhere(name string) string {
	if r.covers("*/**/" + name) {
		return "**/" + name
	}
	return name
}

// versionFiles returns the files in which the project chooses its tools' versions.
func (r repo) versionFiles(own ...string) []string {
	return r.used(append(own, ".tool-versions", "mise.toml", ".mise.toml")...)
}

// assignment returns NAME=value for the start of a shell command.
func assignment(name, value string) string { return name + "=" + display.Command(value) + " " }

func goSetup(r repo, u User) *draft {
	d := newDraft(r, "go.sum")
	if d == nil || !r.has("go.mod") || r.has("vendor/modules.txt") {
		return nil
	}
	d.Inputs = slices.Concat([]string{r.everywhere("go.mod"), r.everywhere("go.sum")}, r.versionFiles("go.work", "go.work.sum"))
	d.Outputs = []string{"$GOMODCACHE"}
	saved := settings(cmp.Or(u.text(u.Getenv("GOENV")), u.config("go/env")))
	setting := func(name string) string { return cmp.Or(u.Getenv(name), saved[name]) }

	const standard = "https://proxy.golang.org"
	var proxies []string
	for _, proxy := range strings.FieldsFunc(cmp.Or(setting("GOPROXY"), standard), func(c rune) bool { return c == ',' || c == '|' }) {
		if proxy != "direct" && proxy != "off" {
			proxies = append(proxies, d.reach(r, withScheme(proxy)))
		}
	}
	if len(proxies) == 0 {
		return nil
	}
	if !slices.Equal(proxies, []string{standard}) {
		d.Run = assignment("GOPROXY", strings.Join(proxies, ","))
	} else if setting("GOSUMDB") != "off" {
		d.reach(r, "https://sum.golang.org") // for a toolchain, or a module that go.sum lacks
	}
	// The proxy must not learn the names of private modules.
	for _, name := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		if value := setting(name); value != "" && !strings.Contains(value, "@") {
			d.Run += assignment(name, value)
		}
	}
	d.Run += "go mod download"
	return d
}

func withScheme(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	return "https://" + address
}

type uvIndexes struct {
	IndexURL string `toml:"index-url"`
	Index    []struct {
		URL     string
		Default bool
	}
}

func (s uvIndexes) standard() string {
	for _, index := range s.Index {
		if index.Default {
			return index.URL
		}
	}
	return s.IndexURL
}

// reachIndex adds a Python index. PyPI serves its files from a second host.
func (d *draft) reachIndex(r repo, index string) string {
	index = d.reach(r, cmp.Or(index, "https://pypi.org/simple"))
	if strings.HasPrefix(index, "https://pypi.org/") {
		d.reach(r, "https://files.pythonhosted.org")
	}
	return index
}

func uvSetup(r repo, u User) *draft {
	d := newDraft(r, "uv.lock")
	if d == nil {
		return nil
	}
	var project struct {
		Project struct {
			Extras map[string]any `toml:"optional-dependencies"`
		}
		Tool struct{ UV uvIndexes }
	}
	var own uvIndexes
	// A file that cannot be read names no index, and uv will say what is wrong with it.
	_ = toml.Unmarshal([]byte(r.text("pyproject.toml")), &project)
	_ = toml.Unmarshal([]byte(r.text("uv.toml")), &project.Tool.UV)
	_ = toml.Unmarshal([]byte(cmp.Or(u.text(u.Getenv("UV_CONFIG_FILE")), u.config("uv/uv.toml"))), &own)

	if index := cmp.Or(u.Getenv("UV_DEFAULT_INDEX"), u.Getenv("UV_INDEX_URL"), project.Tool.UV.standard(), own.standard()); index == "" {
		d.reachIndex(r, "")
	} else {
		d.Run = assignment("UV_DEFAULT_INDEX", d.reachIndex(r, index))
	}
	for _, index := range project.Tool.UV.Index {
		d.reachIndex(r, index.URL)
	}
	venv := cmp.Or(virtualEnvironment(r), ".venv")
	if venv != ".venv" {
		d.Run += assignment("UV_PROJECT_ENVIRONMENT", venv)
	}
	d.Run += "uv sync --locked --no-install-workspace"
	for _, extra := range []string{"dev", "test", "testing", "tests"} {
		if project.Project.Extras[extra] != nil {
			d.Run += " --extra " + extra
		}
	}
	d.Inputs = append([]string{r.everywhere("pyproject.toml"), "uv.lock"}, r.versionFiles("uv.toml", ".python-version")...)
	d.Outputs, d.installs = []string{venv}, noVenv
	return d
}

// unpinned finds a requirement with no exact version, or a line that leads to other files or other hosts.
var unpinned = lazy.Regexp(`(?m)^([A-Za-z0-9][^=\n]*([<>~!]=.*)?$|[-./])`)

// pipSetup takes a requirements.txt for a lockfile if it pins every package.
func pipSetup(r repo, u User) *draft {
	d, venv := newDraft(r, "requirements.txt"), virtualEnvironment(r)
	if d == nil || venv == "" || r.has("uv.lock") || unpinned().MatchString(r.text(d.lockfile)) {
		return nil
	}
	files := append([]string{d.lockfile}, r.used("requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt", "test-requirements.txt")...)
	d.Run = "python3 -m venv " + venv + " && " + venv + "/bin/python -m pip install -r " + strings.Join(files, " -r ")
	configured := settings(u.text("/etc/pip.conf") + "\n" + u.text(u.place("", ".pip/pip.conf")) + "\n" + u.config("pip/pip.conf") + "\n" + u.text(u.Getenv("PIP_CONFIG_FILE")))
	index := cmp.Or(u.Getenv("PIP_INDEX_URL"), configured["index-url"])
	if written := d.reachIndex(r, index); index != "" {
		d.Run += " " + display.Command("--index-url", written)
	}
	for extra := range strings.FieldsSeq(cmp.Or(u.Getenv("PIP_EXTRA_INDEX_URL"), configured["extra-index-url"])) {
		d.Run += " " + display.Command("--extra-index-url", d.reachIndex(r, extra))
	}
	d.Inputs, d.Outputs = append(files, r.versionFiles(".python-version")...), []string{venv}
	return d
}

func cargoSetup(r repo, u User) *draft {
	d := newDraft(r, "Cargo.lock")
	if d == nil || !r.has("Cargo.toml") || r.has("vendor") {
		return nil
	}
	// Cargo reads no manifest unless its targets exist, and fetching never opens them.
	commands := []string{`for m in $(find . -name Cargo.toml); do mkdir -p "${m%/*}/src" && touch "${m%/*}/src/lib.rs" "${m%/*}/src/main.rs"; done`}
	if targets := namedTargets(r); len(targets) > 0 {
		commands = append(commands, "for f in "+display.Command(targets...)+`; do mkdir -p "${f%/*}" && touch "$f"; done`)
	}
	var config struct {
		Source map[string]struct {
			Registry    string
			ReplaceWith string `toml:"replace-with"`
		}
		Registries map[string]struct{ Index string }
	}
	for _, text := range []string{u.text(path.Join(u.place("CARGO_HOME", ".cargo"), "config.toml")), r.text(".cargo/config.toml")} {
		_ = toml.Unmarshal([]byte(text), &config) // Cargo will say what is wrong with it
	}
	if name := config.Source["crates-io"].ReplaceWith; name == "" {
		d.Net = []string{"index.crates.io", "static.crates.io"}
	} else {
		index, sparse := strings.CutPrefix(cmp.Or(config.Source[name].Registry, config.Registries[name].Index), "sparse+")
		index = d.reach(r, index)
		d.unusable = d.unusable || !sparse
		// Later commands need the same replacement, or they would not find the downloads.
		lines := []string{`source.crates-io.replace-with = ` + strconv.Quote(name), "source." + strconv.Quote(name) + ".registry = " + strconv.Quote("sparse+"+index)}
		commands = append(commands, `printf '%s\n' `+display.Command(lines...)+` > "$CARGO_HOME/config.toml"`)
	}
	d.Run = strings.Join(append(commands, "cargo fetch --locked"), " && ")
	d.Inputs = append([]string{r.everywhere("Cargo.toml"), "Cargo.lock"}, r.versionFiles(".cargo/config.toml", "rust-toolchain*")...)
	d.Outputs = []string{"$CARGO_HOME"}
	return d
}

// namedTargets returns the files that Cargo looks for by a target's name alone.
func namedTargets(r repo) (files []string) {
	type target struct{ Name, Path string }
	for _, manifest := range r.find("**/Cargo.toml") {
		var m struct{ Bin, Bench, Example, Test []target }
		_ = toml.Unmarshal([]byte(r.text(manifest)), &m) // a broken one has none
		for folder, targets := range map[string][]target{"src/bin": m.Bin, "benches": m.Bench, "examples": m.Example, "tests": m.Test} {
			for _, t := range targets {
				if t.Path == "" && fs.ValidPath(t.Name) {
					files = append(files, "./"+path.Join(path.Dir(manifest), folder, t.Name+".rs"))
				}
			}
		}
	}
	slices.Sort(files)
	return files
}
