//go:build registries

package setup

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// A manager is one tool's way to a bump. In its texts, URL stands for the registry.
type manager struct {
	name     string
	registry string
	// files are the project's, and home the user's settings. lock finishes the project, and installs nothing that lasts.
	files, home map[string]string
	lock        string
	// version prints the installed one, which bump takes from old to new.
	version, bump, old, new string
}

const (
	nodeVersion = `node -p "require('is-number/package.json').version"`
	yarnBerry   = `YARN_HTTP_PROXY=$HTTP_PROXY YARN_ENABLE_TELEMETRY=0 yarn`
)

var (
	nodeProject = map[string]string{"package.json": `{"name": "shop", "scripts": {"prepare": "test -e .gitignore"}, "dependencies": {"is-number": "6.0.0"}}`}
	npmrc       = map[string]string{".npmrc": "registry=URL/\n"}
)

var managers = []manager{
	{
		name: "npm", registry: "npm", home: npmrc, lock: "npm install --no-audit",
		files:   map[string]string{"package.json": nodeProject["package.json"], ".npmrc": "fetch-retries=0\n"},
		version: nodeVersion, bump: "npm install --no-audit is-number@7.0.0", old: "6.0.0", new: "7.0.0",
	},
	{
		name: "pnpm", registry: "npm", files: nodeProject, home: npmrc, lock: "pnpm install",
		version: nodeVersion, bump: "CI=true pnpm install && pnpm add is-number@7.0.0", old: "6.0.0", new: "7.0.0",
	},
	{
		name: "yarn1", registry: "npm", files: nodeProject, home: map[string]string{".npmrc": "registry=URL/\n", ".yarnrc": "registry \"URL/\"\ndisable-self-update-check true\n"},
		lock: "yarn install", version: nodeVersion, bump: "yarn add --registry URL is-number@7.0.0", old: "6.0.0", new: "7.0.0",
	},
	{
		name: "yarn4", registry: "npm",
		files: map[string]string{
			"package.json": nodeProject["package.json"],
			".yarnrc.yml":  "npmRegistryServer: URL\nunsafeHttpWhitelist: [127.0.0.1]\nyarnPath: .yarn/releases/yarn.cjs\nenableTelemetry: false\n",
		},
		lock:    `mkdir -p .yarn/releases && cp "$(command -v yarn4)" .yarn/releases/yarn.cjs && yarn install`,
		version: "yarn " + nodeVersion, bump: yarnBerry + " up is-number@7.0.0", old: "6.0.0", new: "7.0.0",
	},
	{
		name: "go", registry: "go", home: map[string]string{".config/go/env": "GOPROXY=URL\nGOSUMDB=off\nGOFLAGS=-modcacherw\n"},
		files: map[string]string{
			"go.mod":  "module shop\n\ngo 1.22\n\nrequire github.com/google/uuid v1.5.0\n",
			"shop.go": "package shop\n\nimport _ \"github.com/google/uuid\"\n",
		},
		lock:    "go mod tidy",
		version: `head -4 "$(go list -f '{{.Dir}}' github.com/google/uuid)/CHANGELOG.md"`,
		bump:    "go get github.com/google/uuid@v1.6.0", old: "[1.5.0]", new: "[1.6.0]",
	},
	{
		name: "uv", registry: "python", home: map[string]string{".config/uv/uv.toml": "index-url = 'URL/simple'\n"},
		files: map[string]string{"pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['tea==1.0']\n"},
		lock:  "uv lock", version: ".venv/bin/tea", bump: "uv add tea==2.0", old: "tea 1.0", new: "tea 2.0",
	},
	{
		name: "pip", registry: "python", home: map[string]string{".config/pip/pip.conf": "[global]\nindex-url = URL/simple\n"},
		files: map[string]string{"requirements.txt": "tea==1.0\n"},
		lock:  "python3 -m venv --without-pip .venv", version: ".venv/bin/tea", bump: "echo tea==2.0 > requirements.txt", old: "tea 1.0", new: "tea 2.0",
	},
	{
		name: "cargo", registry: "cargo",
		home: map[string]string{".cargo/config.toml": "[source.crates-io]\nreplace-with = 'ours'\n[source.ours]\nregistry = 'sparse+URL/'\n"},
		files: map[string]string{
			"Cargo.toml":      "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\ntea = '1'\n[[bench]]\nname = 'pour'\n",
			"src/main.rs":     "fn main() { println!(\"{}\", tea::NAME) }\n",
			"benches/pour.rs": "",
		},
		lock: "cargo generate-lockfile", version: "cargo run --offline --quiet",
		bump: `sed -i "s/tea = '1'/tea = '2'/" Cargo.toml && cargo update`, old: "tea 1.0.0", new: "tea 2.0.0",
	},
}

func TestBump(t *testing.T) {
	registries := map[string]http.Handler{"npm": npmRegistry(t), "go": goProxy(t), "python": pythonIndex(t), "cargo": crateIndex(t)}
	for _, m := range managers {
		t.Run(m.name, func(t *testing.T) {
			atBothLevels(t, func(t *testing.T, level harness.Option) { m.try(t, level, registries[m.registry]) })
		})
	}
}

// tenon init protects the manifests, and names the user's own installation, of which there is none.
var guards = regexp.MustCompile(`(?m)^(protect|deps|checks):\n(  - .*\n)+`)

func (m manager) try(t *testing.T, level harness.Option, handler http.Handler) {
	registry, second := serve(t, handler), serve(t, handler)
	at := func(s *server, text string) string { return strings.ReplaceAll(text, "URL", s.url) }
	write := func(dir string, files map[string]string) {
		for name, text := range files {
			harness.WriteFiles(t, dir, map[string]string{name: at(registry, text)})
		}
	}
	own, err := os.UserHomeDir()
	harness.Must(t, err)
	home := harness.TempDir(t)
	env := []string{"HOME=" + home, "RUSTUP_HOME=" + filepath.Join(own, ".rustup")}
	dir := filepath.Join(home, "code", "shop")
	write(home, m.home)
	write(dir, m.files)
	write(dir, map[string]string{".gitignore": "node_modules\n.venv\ntarget\n.pnp.*\n.yarn/*\n!.yarn/releases\n"})
	byHand(t, dir, m.lock+"; rm -rf node_modules .pnp.* ~/go ~/.yarn ~/.cache", env...)

	s := harness.Start(t, level, harness.Env(env...))
	s.Repo(dir)
	s.Tenon(dir, "init").Want(0)
	written := harness.ReadFiles(t, dir)["tenon.yaml"]
	harness.WriteFiles(t, dir, map[string]string{"tenon.yaml": guards.ReplaceAllString(written, "")})
	has := func(version string) string { return m.version + " | grep -F '" + version + "'" }
	run := func(exit int, script string, flags ...string) protocol.Result {
		t.Helper()
		out := s.Tenon(dir, slices.Concat([]string{"run", "--json", "--accept", "auto", "--check", has(m.new)}, flags, []string{"--", "sh", "-ec", script})...)
		r := out.Result()
		if out.Exit != exit {
			t.Fatalf("it exited %d, not %d:\n%s\n%s", out.Exit, exit, s.Tenon(dir, "show", "--output", string(r.Task)).Stdout, written)
		}
		return r
	}
	s.Tenon(dir, "check", "--check", has(m.old)).Want(0)

	if m.name == "npm" {
		// A lockfile that leads to another server gets nothing from it, whatever the agent may reach.
		stray := run(5, at(registry, m.bump)+"; sed -i s/"+registry.host+"/"+second.host+"/ package-lock.json", "--net", registry.host+","+second.host)
		want(t, stray, protocol.ReasonCheckFailed, "reused failed", "with the change")
	}

	bump := run(0, has(m.old)+"; if curl -fsS "+second.url+"; then exit 1; fi; "+at(registry, m.bump), "--net", registry.host)
	want(t, bump, "", "reused ran", "")
	if reached := bump.Setup[1].Net.Reached; !slices.Equal(reached, []string{registry.host}) {
		t.Errorf("the step reached %q", reached)
	}

	before := registry.asked.Load()
	want(t, run(0, has(m.new)+"; echo more > notes.txt"), "", "reused", "")
	if more := registry.asked.Load() - before; more != 0 {
		t.Errorf("the next task asked the registry %d times", more)
	}
	if asked := second.asked.Load(); asked != 0 {
		t.Errorf("the second server was asked %d times", asked)
	}
}
