// Package toolchain finds what the programs on a user's PATH need in order to
// run, without opening the rest of the user's home. It never runs them.
package toolchain

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// Set is what a sandbox must provide for the toolchains of one environment.
type Set struct {
	Read      []string          // host paths
	Hide      []string          // what must stay unreadable beneath them
	HomeFiles map[string][]byte // for the private home
	Path      string            // the command's PATH
	user      user
	granted   []string
	vars      map[string]string
	goModules string // the user's module cache
	crates    string // the user's cargo home, if it has a registry
}

// Env returns the variables that point tools at their installations, and their
// caches at the folder cache.
func (s Set) Env(cache string, remote bool) map[string]string {
	env := maps.Clone(settings)
	for name, dir := range caches {
		env[name] = filepath.Join(cache, dir)
	}
	maps.Copy(env, s.vars)
	switch {
	case s.goModules != "" && remote: // downloads need a writable cache, which the user's one feeds
		env["GOPROXY"] = "file://" + s.goModules + "/cache/download," + cmp.Or(s.vars["GOPROXY"], "https://proxy.golang.org,direct")
	case s.goModules != "":
		env["GOMODCACHE"] = s.goModules
	}
	if !remote {
		env["GOPROXY"], env["CARGO_NET_OFFLINE"] = "off", "true"
		if s.crates != "" {
			env["CARGO_HOME"] = s.crates
		}
	}
	return env
}

// Finder finds toolchains, and remembers its last answer for a short while.
// The zero value is ready, and safe for concurrent use.
type Finder struct {
	mu    sync.Mutex
	key   string
	set   Set
	found time.Time
}

const remembered = 2 * time.Second

// Find looks at PATH, HOME and the variables that name toolchain folders, and
// for the Python behind each granted folder that is a virtual environment.
func (f *Finder) Find(env map[string]string, granted ...string) Set {
	f.mu.Lock()
	defer f.mu.Unlock()
	if key := fmt.Sprintf("%q %q", env, granted); key != f.key || time.Since(f.found) > remembered {
		f.key, f.set, f.found = key, find(env, granted), time.Now()
	}
	return f.set
}

type search struct {
	Set
	seen map[string]bool
}

func find(env map[string]string, granted []string) Set {
	s := &search{Set: Set{user: newUser(env), granted: granted, vars: map[string]string{}}, seen: map[string]bool{}}
	for _, dir := range s.user.path {
		s.addPathEntry(dir)
	}
	for _, m := range managers {
		s.addManager(m)
	}
	for name, value := range env {
		if matchesAny(versionVariables, name) {
			s.vars[name] = value
		}
	}
	s.addPackages()
	for _, dir := range granted {
		s.addBasePython(dir)
	}
	s.Path = pathWithMiseShims(s.user)
	// A login shell resets PATH, and then reads this.
	s.HomeFiles = map[string][]byte{".profile": []byte("export PATH=" + shellQuote(s.Path) + "\n")}
	return s.Set
}

func (s *search) addManager(m manager) {
	root := s.user.locate(m.folder)
	shimmed := slices.Contains(s.user.path, filepath.Join(root, "shims"))
	if (shimmed || s.user.hasAny(m.programs...)) && s.addParts(root, m.parts...) {
		s.vars[m.variable] = root
		s.hideCredentials(root)
	}
}

// credential matches a password in a URL, and npm's names for one.
var credential = lazy.Regexp(`://[^/\s]*@|_auth|_password|(?i:authorization)`)

func (s *search) hideCredentials(root string) {
	for _, pattern := range credentialFiles {
		for _, file := range glob(root, pattern) {
			if credential().MatchString(readText(file)) {
				s.Hide = append(s.Hide, file)
			}
		}
	}
}

// addPackages shows the downloaded packages that an offline build needs.
func (s *search) addPackages() {
	gopath, _, _ := strings.Cut(s.user.locate(folder{"GOPATH", "go"}), ":")
	if mod := cmp.Or(s.user.env["GOMODCACHE"], filepath.Join(gopath, "pkg/mod")); s.user.hasAny("go") && s.addParts(mod, "cache/download") && s.add(mod) {
		s.goModules = mod
		s.Hide = append(s.Hide, mod+"/cache/vcs") // a clone can hold credentials in its remote's URL
	}
	if cargo := s.user.locate(folder{"CARGO_HOME", ".cargo"}); s.user.hasAny("cargo") && s.addParts(cargo, "registry", "git/checkouts", "git/db") {
		s.crates = cargo
	}
	for _, name := range []string{"GOROOT", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"} {
		if dir := s.user.env[name]; filepath.IsAbs(dir) && s.addPrefix(dir) {
			s.vars[name] = dir
		}
	}
}

func (s *search) addParts(root string, parts ...string) (found bool) {
	for _, part := range parts {
		for _, path := range glob(root, part) {
			found = s.add(path) || found
		}
	}
	return found
}

// add makes a path readable, unless it holds far more than a toolchain.
func (s *search) add(path string) bool {
	if s.tooWide(resolved(path)) {
		return false
	}
	if !s.seen[path] {
		s.seen[path] = true
		s.Read = append(s.Read, path)
	}
	return true
}

func (s *search) tooWide(dir string) bool {
	wide := []string{"/", "/tmp", "/var", "/var/tmp", "/run", "/home", "/root"}
	for _, name := range []string{".local", ".local/share", ".config", ".cargo"} {
		wide = append(wide, filepath.Join(s.user.home, name))
	}
	return slices.Contains(wide, dir) || strings.HasPrefix(s.user.home+"/", dir+"/")
}

func (s *search) addPathEntry(dir string) {
	// The system's own folders are large, and link only to the system.
	if r := resolved(dir); slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, r) || s.seen[dir] || !s.add(dir) {
		return
	}
	s.addPrefix(filepath.Dir(resolved(dir)))
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if e.Type()&os.ModeSymlink != 0 {
			s.addProgram(filepath.Join(dir, e.Name()))
		}
	}
}

// addProgram shows the file that a link names, and the installation around it.
func (s *search) addProgram(link string) {
	file := resolved(link)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return
	}
	s.add(link)
	if before, _, ok := strings.Cut(file, "/node_modules/"); ok {
		s.add(before + "/node_modules")
	} else {
		s.addPrefix(filepath.Dir(filepath.Dir(file)))
	}
}

// addBasePython shows the installation that a virtual environment was made from.
// A live command may have written the link, so it opens nothing but a Python.
func (s *search) addBasePython(venv string) {
	if _, err := os.Stat(venv + "/pyvenv.cfg"); err != nil {
		return
	}
	link := venv + "/bin/python"
	prefix := filepath.Dir(filepath.Dir(resolved(link)))
	if len(glob(prefix, "lib/python3*/os.py")) == 0 || !s.add(prefix) {
		return
	}
	s.add(link) // for the links on the way
}

func (s *search) addPrefix(dir string) bool {
	if s.seen[dir] {
		return true
	}
	if !slices.ContainsFunc(prefixMarkers, func(m string) bool { return len(glob(dir, m)) > 0 }) || !s.add(dir) {
		return false
	}
	s.hideCredentials(dir)
	if _, err := os.Stat(dir + "/pyvenv.cfg"); err == nil { // its interpreter is installed elsewhere
		s.addProgram(dir + "/bin/python")
	}
	return true
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // the patterns are constants
		return matched
	})
}

func shellQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// glob matches pattern under dir, whose own name may hold any characters.
func glob(dir, pattern string) []string {
	if !filepath.IsAbs(dir) {
		return nil
	}
	matches, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are constants
	for i, m := range matches {
		matches[i] = filepath.Join(dir, m)
	}
	return matches
}

func resolved(path string) string {
	if r, err := filepath.EvalSymlinks(path); err == nil {
		return r
	}
	return filepath.Clean(path)
}
