package starter

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
)

// A nodeManager is a package manager's commands.
type nodeManager struct {
	name string
	// runner starts one package's script, and testAll the test script of every package in a workspace that has one.
	runner, testAll string
}

func (m nodeManager) test() string {
	if m.runner == "bun" {
		return "bun run test" // bun test is a test runner of its own
	}
	return m.runner + " test"
}

// managerOf prefers npm to run scripts. It takes any manager's node_modules and, unlike a Corepack shim or a pinned
// version, needs no download first.
func managerOf(r repo, root nodePackage) nodeManager {
	const npmTestAll = "npm test --workspaces --if-present"
	switch {
	case r.has("bun.lock", "bun.lockb"):
		return nodeManager{"bun", "bun", "bun run --filter '*' test"}
	case r.has(".pnp.cjs", ".pnp.js") || r.has(".yarnrc.yml") && !r.has("node_modules") && !r.mentions("node-modules", ".yarnrc.yml"):
		return nodeManager{"yarn", "yarn", "yarn workspaces foreach --all run test"}
	case r.has("yarn.lock"):
		return nodeManager{"yarn", "npm", npmTestAll}
	case r.has("pnpm-lock.yaml", "pnpm-workspace.yaml") && root.DevEngines != nil: // which npm obeys, by refusing
		return nodeManager{"pnpm", "pnpm", "pnpm --recursive test"}
	case r.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		return nodeManager{"pnpm", "npm", "pnpm --recursive test"}
	default:
		return nodeManager{"npm", "npm", npmTestAll}
	}
}

// A nodePackage is a package.json.
type nodePackage struct {
	Name                          string
	Main                          string
	Exports                       any
	Scripts                       map[string]string
	Dependencies, DevDependencies map[string]string
	Workspaces, DevEngines        any

	dir string
}

func readPackage(r repo, manifest string) nodePackage {
	p := nodePackage{dir: path.Dir(manifest)}
	_ = json.Unmarshal([]byte(r.text(manifest)), &p) // a broken manifest has no test script
	return p
}

func (p nodePackage) hasTests() bool {
	return p.Scripts["test"] != "" && !strings.Contains(p.Scripts["test"], "no test specified")
}

func (p nodePackage) needs() []string {
	return slices.Concat(slices.Sorted(maps.Keys(p.Dependencies)), slices.Sorted(maps.Keys(p.DevDependencies)))
}

// nodeConfigs are the files that steer each tool.
var nodeConfigs = []struct {
	tool     string
	patterns []string
}{
	{"vitest", []string{"**/vitest.*", "**/vite.config.*"}},
	{"jest", []string{"**/jest.*"}},
	{"mocha", []string{"**/.mocharc*"}},
	{`"ava"`, []string{"**/ava.config.*"}},
	{"jasmine", []string{"**/jasmine.*"}},
	{"karma", []string{"**/karma.conf.*"}},
	{"playwright", []string{"**/playwright.config.*"}},
	{"turbo", []string{"**/turbo.json*"}},
	{`"nx"`, []string{"**/nx.json", "**/project.json"}},
	{"lerna", []string{"**/lerna.json"}},
}

// managerConfigs can name the shell that runs a script, or the packages that are left out.
var managerConfigs = map[string][]string{
	"pnpm": {"**/pnpm-workspace.yaml", "**/.pnpmfile.*"},
	"yarn": {"**/.yarnrc*"},
	"bun":  {"**/bunfig.toml"},
}

func node(r repo) Plan {
	if !r.has("package.json", "pnpm-workspace.yaml") {
		return Plan{}
	}
	root, manifests := readPackage(r, "package.json"), r.find("**/package.json")
	manager := managerOf(r, root)
	var members []nodePackage
	if root.Workspaces != nil || r.has("pnpm-workspace.yaml") {
		for _, manifest := range r.find("*/**/package.json") {
			members = append(members, readPackage(r, manifest))
		}
	}
	p := Plan{Kinds: []string{"Node"}}
	p.ProtectExisting = slices.Concat(testFolders(r), r.used("spec", "test.js", "**/__snapshots__/**", "**/__mocks__/**"),
		[]string{"**/*.test.*", "**/*.spec.*", "**/__tests__/**"})
	p.add(nodeDeps(r, manager, append([]nodePackage{root}, members...), len(manifests) > 1))

	command := manager.test()
	switch {
	case root.hasTests():
	case slices.ContainsFunc(members, nodePackage.hasTests):
		command = testMembers(manager, members)
	default:
		tests := r.used("**/*[-_.]test.*js", "**/test.*js", "**/test-*.*js", "**/test/**/*.*js")
		if len(tests) > 0 {
			p.Checks = []string{"node --test"}
			p.ProtectExisting = union(p.ProtectExisting, tests)
		}
		return p
	}
	if r.mentions("react-scripts test", manifests...) {
		command = "export CI=true; " + command // or it waits for edits
	}
	p.Checks = []string{strings.Join(append(builds(r, manager, root, members), command), " && ")}
	p.Protect = nodeSteering(r, manager, manifests)
	return p
}

// testMembers names the packages one by one if any has the script that npm init writes, which always fails.
func testMembers(manager nodeManager, members []nodePackage) string {
	var each []string
	placeholder := false
	for _, member := range members {
		if member.hasTests() {
			each = append(each, inFolder(member.dir, manager.test()))
		} else if member.Scripts["test"] != "" {
			placeholder = true
		}
	}
	if placeholder {
		return strings.Join(each, " && ")
	}
	return manager.testAll
}

func inFolder(dir, command string) string {
	return "(cd " + display.Command("./"+dir) + " && " + command + ")"
}

func nodeSteering(r repo, manager nodeManager, manifests []string) []string {
	protect := []string{"package.json"}
	if len(manifests) > 1 || !r.has("package.json") {
		protect = []string{"**/package.json"}
	}
	protect = slices.Concat(protect, []string{"**/.npmrc"}, managerConfigs[manager.name])
	protect = append(protect, r.used(".yarn/releases", ".yarn/plugins", ".pnp.*")...)
	for _, config := range nodeConfigs {
		if r.mentions(config.tool, manifests...) {
			protect = append(protect, config.patterns...)
		}
	}
	return protect
}

const notInstalled = "the packages are not installed; run "

func nodeDeps(r repo, manager nodeManager, packages []nodePackage, nested bool) (p Plan) {
	needsAny := slices.ContainsFunc(packages, func(p nodePackage) bool { return len(p.needs()) > 0 })
	installed := r.has("node_modules", ".pnp.cjs", ".pnp.js")
	if needsAny && !installed {
		p.Notes = []string{notInstalled + manager.name + " install"}
	}
	switch plugAndPlay := manager.runner == "yarn"; {
	case plugAndPlay:
		p.Deps = []string{".pnp.*", ".yarn"}
		if r.mentions(`"packageLocation": "../`, ".pnp.cjs", ".pnp.data.json") {
			p.Notes = []string{"Yarn keeps the packages outside this folder (enableGlobalCache), where a check finds them at containment full; " +
				"at landlock, start the check with yarn install --immutable"}
		}
	case nested:
		p.Deps = []string{"**/node_modules"}
	case needsAny || installed:
		p.Deps = []string{"node_modules"}
	}
	if r.has(".yarnrc.yml") {
		p.Deps = union(p.Deps, []string{".yarn"})
	}
	return p
}

// builds returns the commands that build each package which another imports from its built files, in order. Those
// files are ignored, and the workspace's own would be of the old code.
func builds(r repo, manager nodeManager, root nodePackage, members []nodePackage) (commands []string) {
	unvisited := map[string]nodePackage{}
	for _, member := range members {
		unvisited[member.Name] = member
	}
	var visit func(nodePackage)
	visit = func(p nodePackage) {
		for _, name := range p.needs() {
			needed, found := unvisited[name]
			if !found {
				continue
			}
			delete(unvisited, name)
			visit(needed)
			if needed.Scripts["build"] != "" && lacksEntry(r, needed) {
				commands = append(commands, inFolder(needed.dir, manager.runner+" run build"))
			}
		}
	}
	for _, p := range append([]nodePackage{root}, members...) {
		visit(p)
	}
	return commands
}

// lacksEntry reports whether importing a package leads to a file or a folder that is not the project's own.
func lacksEntry(r repo, p nodePackage) bool {
	return slices.ContainsFunc(append(texts(p.Exports), p.Main), func(entry string) bool {
		top, _, _ := strings.Cut(path.Clean(entry), "/")
		return top != "." && !r.covers(path.Join(p.dir, top)) && !r.covers(path.Join(p.dir, top)+".js")
	})
}

// texts returns the strings in a JSON value of objects and strings.
func texts(value any) (all []string) {
	switch v := value.(type) {
	case string:
		all = []string{v}
	case map[string]any:
		for _, inner := range v {
			all = append(all, texts(inner)...)
		}
	}
	return all
}
