package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// system is readable in every sandbox.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix/store", "/snap",
	"/etc/resolv.conf", // often a link into /run
	"/var/lib/ca-certificates", "/var/cache/fontconfig",
	"/sys/devices/system/cpu", "/sys/fs/cgroup", "/sys/kernel/mm/transparent_hugepage",
}

type access int

// When two rules name one path, the later access here wins.
const (
	readable access = iota
	hidden
	writable
	frozen // readable, and stronger than the hidden or writable path around it
)

// rule gives the host path Source an access, at the path Target inside.
type rule struct {
	Source, Target string
	Access         access
}

// link is a symbolic link on the way to a readable path.
type link struct{ Path, Text string }

// view is the file system that a command sees. Rules hold no links and are
// sorted parents first; the deepest rule above a path decides.
type view struct {
	Rules []rule
	Links []link
}

func newView(spec Spec, host, inside places, tools []string, userHome string, secrets []string) view {
	var v view
	hide := slices.Concat(hiddenPaths(spec, host.Work), secrets)
	denied := map[string]bool{}
	for _, h := range hide {
		denied[h] = true
	}
	for _, path := range slices.Concat(system, tools, spec.Read) {
		if actual, ok := v.follow(path); ok && !under(actual, denied) {
			v.show(actual)
		}
	}
	// The user's home may lie under a system folder. Unlike a hidden path, it
	// yields to the toolchains and grants within it.
	if home, err := filepath.EvalSymlinks(userHome); err == nil && filepath.IsAbs(home) && home != "/" &&
		!slices.ContainsFunc(v.Rules, func(r rule) bool { return r.Source == home }) && !within(home, host.Work) {
		v.hide([]string{home})
	}
	for i, path := range host.all() {
		v.Rules = append(v.Rules, rule{path, inside.all()[i], writable})
	}
	if spec.Live {
		v.addLive(spec, host.Work)
	}
	v.hide(hide)
	if !spec.Live {
		v.addStage(spec, host.Work, inside.Work)
	}
	v.tidy()
	return v
}

func hiddenPaths(spec Spec, work string) []string {
	var paths []string
	if !spec.Live && spec.Workspace != "" && spec.Workspace != work {
		paths = append(paths, spec.Workspace) // or old code could be tested in the candidate's place
	}
	for _, path := range spec.Hide {
		actual, err := filepath.EvalSymlinks(path)
		if err != nil {
			actual = filepath.Clean(path)
		}
		// An ignored link in the workspace must not hide what it points to.
		inWorkspace := spec.Live && within(path, spec.Dir) || spec.Workspace != "" && within(path, spec.Workspace)
		if inWorkspace && isLink(path) || actual == work {
			continue
		}
		paths = append(paths, actual)
	}
	return paths
}

// show makes a host path readable at its own place. The sandbox has its own
// /, /tmp, /proc and /dev, so of the first two only the entries are shown.
func (v *view) show(path string) {
	switch {
	case within(path, "/proc"), within(path, "/dev") && !within(filepath.Dir(path), "/dev/shm"), within(path, insideRoot):
	case path == "/" || path == "/tmp":
		entries, _ := os.ReadDir(path)
		for _, e := range entries {
			if e.IsDir() || e.Type().IsRegular() {
				v.show(filepath.Join(path, e.Name()))
			}
		}
	default:
		v.Rules = append(v.Rules, rule{path, path, readable})
	}
}

// addLive keeps a live command from writing its workspace's .git and deps.
func (v *view) addLive(spec Spec, work string) {
	v.follow(spec.Dir)
	if git := filepath.Join(work, ".git"); exists(git) && !isLink(git) {
		v.Rules = append(v.Rules, rule{git, git, frozen})
	}
	for _, d := range spec.Deps {
		if actual, ok := v.follow(d.Source); ok {
			v.Rules = append(v.Rules, rule{actual, actual, frozen})
		}
	}
}

// addStage shows what is lent to a stage. Where there are mounts, it also leaves the workspace's place to the stage.
func (v *view) addStage(spec Spec, host, inside string) {
	for _, lent := range spec.Lent {
		v.Rules = append(v.Rules, rule{lent.Source, lent.Source, frozen})
	}
	if inside == host {
		return
	}
	v.Rules = slices.DeleteFunc(v.Rules, func(r rule) bool { return within(r.Target, inside) })
	v.Links = slices.DeleteFunc(v.Links, func(l link) bool { return within(l.Path, inside) })
	v.Rules = append(v.Rules, rule{host, inside, writable}, rule{host, insideWork, writable})
	for i, lent := range spec.Lent {
		v.Rules = append(v.Rules, rule{lent.Source, lentPlace(i), frozen})
	}
}

// hide covers each path wherever a rule would show it.
func (v *view) hide(paths []string) {
	shown := map[string][]string{}
	for _, r := range v.Rules {
		if r.Access != hidden {
			shown[r.Source] = append(shown[r.Source], r.Target)
		}
	}
	for _, path := range paths {
		for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
			for _, target := range shown[dir] {
				v.Rules = append(v.Rules, rule{path, target + path[len(dir):], hidden})
			}
		}
	}
}

// tidy sorts the rules and drops those that change nothing.
func (v *view) tidy() {
	slices.SortFunc(v.Rules, func(a, b rule) int {
		return cmp.Or(strings.Compare(a.Target, b.Target), cmp.Compare(b.Access, a.Access))
	})
	kept := map[string]rule{}
	v.Rules = slices.DeleteFunc(v.Rules, func(r rule) bool {
		dir := r.Target
		for kept[dir].Target == "" && dir != "/" {
			dir = filepath.Dir(dir)
		}
		above, ok := kept[dir]
		same := ok && above.Source+r.Target[len(dir):] == r.Source
		if ok && dir == r.Target || same && (r.Access == above.Access || r.Access == readable && above.Access != hidden) {
			return true
		}
		if _, err := os.Lstat(r.Source); r.Access == hidden && os.IsNotExist(err) {
			return true
		}
		kept[r.Target] = r
		return false
	})
}

// writable reports whether the deepest rule over a host path lets it be written.
func (v *view) writable(path string) bool {
	for _, r := range slices.Backward(v.Rules) {
		if within(path, r.Target) {
			return r.Access == writable
		}
	}
	return false
}

// follow resolves an existing path, and notes the links on the way.
func (v *view) follow(path string) (string, bool) {
	const maxLinks = 40
	var links []link
	actual, rest := "/", strings.Split(path, "/")
	for len(rest) > 0 {
		next := filepath.Join(actual, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil || len(links) > maxLinks {
			return "", false
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			actual = next
			continue
		}
		text, err := os.Readlink(next)
		if err != nil {
			return "", false
		}
		links = append(links, link{next, text})
		if filepath.IsAbs(text) {
			actual = "/"
		}
		rest = append(strings.Split(text, "/"), rest...)
	}
	v.Links = append(v.Links, links...)
	return actual, true
}

// systemSecrets lists what /etc keeps from other users. A command started by
// root has no capabilities, but would still read those files as their owner.
func systemSecrets() []string {
	var paths []string
	_ = filepath.WalkDir("/etc", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Type()&fs.ModeSymlink != 0 {
			return nil //nolint:nilerr // what this user cannot list, its commands cannot either
		}
		const othersReadOrEnter = 0o005
		if info, err := d.Info(); err == nil && info.Mode()&othersReadOrEnter == 0 {
			paths = append(paths, path)
			if d.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	return paths
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// within reports whether path is dir or lies beneath it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// under reports whether path is within any of the dirs.
func under(path string, dirs map[string]bool) bool {
	for !dirs[path] && path != "/" {
		path = filepath.Dir(path)
	}
	return dirs[path]
}
