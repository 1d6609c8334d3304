package starter

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
)

const (
	npmRegistry  = "https://registry.npmjs.org/"
	yarnRegistry = "https://registry.yarnpkg.com"
)

func nodeSetup(r repo, u User) *draft {
	d := newDraft(r, "yarn.lock", "pnpm-lock.yaml", "npm-shrinkwrap.json", "package-lock.json")
	if d == nil || !r.has("package.json") || r.has("bun.lock", "bun.lockb") || len(r.used(".pnp.*", "node_modules")) > 0 {
		return nil
	}
	manifests := []string{"package.json"}
	d.Inputs, d.Outputs, d.installs = []string{"package.json"}, []string{"node_modules"}, notInstalled
	if readPackage(r, "package.json").Workspaces != nil || r.has("pnpm-workspace.yaml") {
		manifests = r.find("**/package.json")
		d.Inputs, d.Outputs = []string{"**/package.json"}, []string{"**/node_modules"}
	}
	d.Inputs = slices.Concat(d.Inputs, []string{d.lockfile}, r.versionFiles(".npmrc", ".nvmrc", ".node-version", "patches",
		"pnpm-workspace.yaml", ".pnpmfile.*", ".yarnrc*", ".yarn/releases", ".yarn/plugins", ".yarn/patches"))

	// A prepare script builds the project or installs git hooks, and the step has neither sources nor a repository.
	for _, manifest := range manifests {
		if p := readPackage(r, manifest); p.Scripts["prepare"] != "" && p.dir == "." {
			d.Run += dropPrepare + " && "
		} else if p.Scripts["prepare"] != "" {
			d.Run += inFolder(p.dir, dropPrepare) + " && "
		}
	}
	switch {
	case d.lockfile == "pnpm-lock.yaml":
		d.Run += "pnpm install --frozen-lockfile" + d.npmFlags(r, u, "ignore-scripts")
	case d.lockfile != "yarn.lock":
		d.Run += "npm ci --no-audit --no-fund" + d.npmFlags(r, u, "ignore-scripts", "legacy-peer-deps")
	case r.mentions("__metadata:", d.lockfile):
		d.Run += d.yarnSettings(r, u) + "yarn install --immutable"
	default:
		// Yarn 1 takes each package from the address in its lockfile.
		d.npmFlags(r, u)
		d.Run += "yarn install --frozen-lockfile"
		if npmSettings(r, u)["ignore-scripts"] == "true" {
			d.Run += " --ignore-scripts"
		}
		if r.mentions(yarnRegistry, d.lockfile) {
			d.reach(r, yarnRegistry)
		}
	}
	return d
}

const dropPrepare = "npm pkg delete scripts.prepare"

// npmSettings returns the user's, under the project's, under those in the environment.
func npmSettings(r repo, u User) map[string]string {
	file := cmp.Or(u.Getenv("npm_config_userconfig"), u.place("NPM_CONFIG_USERCONFIG", ".npmrc"))
	all := settings(u.text(file) + "\n" + r.text(".npmrc"))
	all["registry"] = cmp.Or(u.Getenv("npm_config_registry"), u.Getenv("NPM_CONFIG_REGISTRY"), all["registry"], npmRegistry)
	return all
}

// npmFlags reaches the registries, and returns flags for them and for those of the switches that are on.
func (d *draft) npmFlags(r repo, u User, switches ...string) (flags string) {
	all := npmSettings(r, u)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		scoped := strings.HasPrefix(name, "@") && strings.HasSuffix(name, ":registry")
		switch {
		case name == "registry" || scoped:
			if registry := d.reach(r, all[name]); scoped || registry != npmRegistry {
				flags += " " + display.Command("--"+name+"="+registry)
			}
		case slices.Contains(switches, name) && all[name] == "true":
			flags += " --" + name
		}
	}
	for name := range all {
		// A login at the public registry is for publishing, as a rule.
		ofRegistry := func(host string) bool { return strings.HasPrefix(name, "//"+host+"/") && host != "registry.npmjs.org" }
		d.needsLogin = d.needsLogin || slices.ContainsFunc(d.Net, ofRegistry)
	}
	return flags
}

// yarnSettings reaches the registries of Yarn 2 or later, and returns the variables for its command.
func (d *draft) yarnSettings(r repo, u User) string {
	type registry struct {
		Server string `yaml:"npmRegistryServer"`
		Token  string `yaml:"npmAuthToken"`
	}
	var config struct {
		Default registry            `yaml:",inline"`
		Scopes  map[string]registry `yaml:"npmScopes"`
		Linker  string              `yaml:"nodeLinker"`
	}
	for _, text := range []string{u.text(u.place("", ".yarnrc.yml")), r.text(".yarnrc.yml")} {
		_ = yaml.Unmarshal([]byte(text), &config) // Yarn will say what is wrong with it
	}
	// Yarn reads no standard variable for its proxy.
	variables := "YARN_HTTP_PROXY=$HTTP_PROXY YARN_HTTPS_PROXY=$HTTPS_PROXY YARN_ENABLE_TELEMETRY=0 "
	if server := d.reach(r, cmp.Or(u.Getenv("YARN_NPM_REGISTRY_SERVER"), config.Default.Server, yarnRegistry)); server != yarnRegistry {
		variables += assignment("YARN_NPM_REGISTRY_SERVER", server)
	}
	d.needsLogin = d.needsLogin || config.Default.Token != ""
	for _, scope := range slices.Sorted(maps.Keys(config.Scopes)) {
		if s := config.Scopes[scope]; s.Server != "" {
			d.reach(r, s.Server)
			d.needsLogin = d.needsLogin || s.Token != ""
		}
	}
	d.Outputs = append(d.Outputs, ".yarn/install-state.gz")
	if cmp.Or(config.Linker, "pnp") == "pnp" {
		variables += "YARN_ENABLE_GLOBAL_CACHE=false "
		d.Outputs = []string{".pnp.*", ".yarn/cache", ".yarn/unplugged", ".yarn/install-state.gz"}
	}
	return variables
}
