package toolchain

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// Places are a command's folders.
type Places struct{ Work, Home, Temp, Cache string }

// Run describes the command that the toolchains are prepared for. No path holds a link.
type Run struct {
	Workspace    string   // where the user would type the command
	Ignored      []string // host paths; the command's folder lacks those in the workspace
	Host, Inside Places   // as the host sees them, and as the command does
	Remote       bool
	Proxied      bool // it reaches some hosts, through a proxy that the variables name
	// Reaches, if it is set, says which of the user's registries the command is told of.
	Reaches func(host, port string) bool
}

// Prepare adds what depends on the workspace: the versions that the user gets
// there, and the user's downloads. It writes to the private home, if the run has one.
func (s Set) Prepare(run Run) (Set, error) {
	s.Read, s.Hide, s.vars = slices.Clone(s.Read), slices.Clone(s.Hide), maps.Clone(s.vars)
	p := &preparation{search: search{Set: s, seen: map[string]bool{}}, run: run}
	p.showVersionFiles()
	p.prepareHooked("PYENV", ".python-version")
	p.skipRehash()
	p.prepareHooked("RBENV", ".ruby-version")
	p.prepareAsdf()
	p.prepareRustup()
	p.prepareMise()
	p.prepareUv()
	p.prepareNode()
	p.prepareJava()
	p.prepareRegistries()
	return p.Set, p.err
}

type preparation struct {
	search
	run Run
	err error // the first
}

func (p *preparation) check(err error) {
	if p.err == nil {
		p.err = err
	}
}

// ignored reports whether git ignores a path in the workspace, and the command does not have it as a dep.
func (p *preparation) ignored(path string) bool {
	if slices.Contains(p.granted, path) && p.has(path[len(p.run.Workspace):]) {
		return false
	}
	return slices.ContainsFunc(p.run.Ignored, func(dir string) bool { return within(dir, p.run.Workspace) && within(path, dir) })
}

// has reports whether the top of the command's folder holds one of the names.
func (p *preparation) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(p.run.Host.Work, name)) })
}

// inside returns where the command sees a path of the workspace.
func (p *preparation) inside(path string) string {
	return p.run.Inside.Work + path[len(p.run.Workspace):]
}

// write makes a file in the private home, and returns its path for the command.
func (p *preparation) write(name, text string) string {
	return p.make(name, func(path string) error { return os.WriteFile(path, []byte(text), 0o600) })
}

func (p *preparation) writeTOML(name string, value any) string {
	data, err := toml.Marshal(value)
	p.check(err)
	return p.write(name, string(data))
}

// link makes a link in the private home, and returns its path for the command.
func (p *preparation) link(name, target string) string {
	return p.make(name, func(path string) error { return os.Symlink(target, path) })
}

func (p *preparation) make(name string, create func(path string) error) string {
	if p.run.Host.Home != "" {
		path := filepath.Join(p.run.Host.Home, name)
		p.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), create(path)))
	}
	return filepath.Join(p.run.Inside.Home, name)
}

// lockFiles are never lent, because a tool opens them for writing.
var lockFiles = []string{"*.lock", "*.lck"}

// lend shows the folders under source that match shown, and links their entries into the folder
// name of the private home. A tool can add to that folder, and change nothing of the user's.
func (p *preparation) lend(name, source, shown, entries string) (found bool) {
	for _, dir := range glob(source, shown) {
		if !p.add(dir) {
			continue
		}
		for _, entry := range glob(dir, entries) {
			if !matchesAny(lockFiles, filepath.Base(entry)) {
				p.link(filepath.Join(name, entry[len(filepath.Clean(source)):]), entry)
				found = true
			}
		}
	}
	return found
}

// lendFiles repeats the folders under source in the private home, with a link for each file.
func (p *preparation) lendFiles(name, source string) {
	p.check(filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			p.link(filepath.Join(name, path[len(source):]), path)
		}
		return err
	}))
}
