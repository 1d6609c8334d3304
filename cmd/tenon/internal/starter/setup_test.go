package starter

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

type byName = map[string]string

func planFor(project, home, env byName, ignored ...string) Plan {
	mapped := func(prefix string, files byName) fstest.MapFS {
		fsys := fstest.MapFS{}
		for name, text := range files {
			fsys[prefix+name] = &fstest.MapFile{Data: []byte(text)}
		}
		return fsys
	}
	getenv := func(name string) string {
		if name == "HOME" {
			return "/home/ann"
		}
		return env[name]
	}
	return DetectFor(User{Getenv: getenv, Root: mapped("home/ann/", home)}, mapped("", project), ignored...)
}

func TestSetupNamesTheUsersRegistriesAndNoCredential(t *testing.T) {
	npm := byName{"package.json": `{"dependencies": {"a": "1"}}`, "package-lock.json": "{}"}
	goMod := byName{"go.mod": "module m", "go.sum": ""}
	pip := byName{"requirements.txt": "a==1.0 \\\n    --hash=sha256:00\n# via b\n", ".venv/pyvenv.cfg": ""}
	for name, c := range map[string]struct {
		project, home, env byName
		run, net, note     string
	}{
		"npm": {project: npm, run: "npm ci --no-audit --no-fund", net: "registry.npmjs.org"},
		"npm with a mirror and a scope, saved on Windows": {
			project: npm,
			home: byName{".npmrc": "\ufeffregistry = https://ann:SECRET@npm.example.com:8443/all/\r\n; @old:registry=https://old.example.com\r\n" +
				"@shop:registry=https://shop.example.com/?key=SECRET\r\n//shop.example.com/:_authToken=SECRET\r\nignore-scripts=true\r\n"},
			run: "--@shop:registry=https://shop.example.com/ --ignore-scripts --registry=https://npm.example.com:8443/all/",
			net: "shop.example.com npm.example.com:8443", note: "was not copied",
		},
		"a variable wins":     {project: npm, home: byName{".npmrc": "registry=https://a.example.com"}, env: byName{"npm_config_registry": "http://localhost:4873"}, run: "=http://127.0.0.1:4873", net: "127.0.0.1:4873"},
		"a token in the path": {project: npm, home: byName{".npmrc": "registry=https://npm.example.com/SECRET0123456789abc/ann/"}, note: "by hand"},
		"pnpm":                {project: byName{"package.json": `{"scripts": {"prepare": "tsc"}}`, "pnpm-lock.yaml": ""}, run: "scripts.prepare && pnpm install --frozen-lockfile", net: "registry.npmjs.org"},
		"Yarn 1":              {project: byName{"package.json": "{}", "yarn.lock": `resolved "https://registry.yarnpkg.com/a" "https://other.example.com/b"`}, run: "yarn install --frozen-lockfile", net: "registry.npmjs.org registry.yarnpkg.com"},
		"Yarn 4": {
			project: byName{"package.json": "{}", "yarn.lock": "__metadata:\n"}, home: byName{".yarnrc.yml": "npmRegistryServer: https://y.example.com\nnpmAuthToken: SECRET\n"},
			run: "=https://y.example.com YARN_ENABLE_GLOBAL_CACHE=false yarn install --immutable", net: "y.example.com", note: "was not copied",
		},
		"Go":               {project: goMod, run: "go mod download", net: "proxy.golang.org sum.golang.org"},
		"Go with a mirror": {project: goMod, home: byName{".config/go/env": "GOPROXY=https://ann:SECRET@go.example.com,direct\n"}, run: "GOPROXY=https://go.example.com go mod download", net: "go.example.com", note: "was not copied"},
		"Go with no proxy": {project: goMod, env: byName{"GOPROXY": "off"}},
		"uv":               {project: byName{"pyproject.toml": "[project.optional-dependencies]\ntest = ['pytest']", "uv.lock": ""}, run: "--no-install-workspace --extra test", net: "pypi.org files.pythonhosted.org"},
		"pip":              {project: pip, home: byName{".config/pip/pip.conf": "[global]\nindex-url = https://ann:SECRET@py.example.com/simple\n"}, run: "--index-url https://py.example.com/simple", net: "py.example.com", note: "was not copied"},
		"pip with no pins": {project: byName{"requirements.txt": "a==1\nb>=2\n", ".venv/pyvenv.cfg": ""}},
		"Cargo":            {project: byName{"Cargo.toml": "[[bench]]\nname = 'a b'", "Cargo.lock": ""}, run: "'./benches/a b.rs'", net: "index.crates.io static.crates.io"},
		"no lockfile":      {project: byName{"package.json": "{}"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := planFor(c.project, c.home, c.env)
			notes := strings.Join(p.Notes, "\n")
			if text := string(p.YAML()) + notes; strings.Contains(text, "SECRET") {
				t.Errorf("a credential was copied:\n%s", text)
			}
			if !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("the notes are %q, want %q", notes, c.note)
			}
			if c.run == "" {
				if p.Setup != nil {
					t.Errorf("got %+v, want no setup", p.Setup)
				}
				return
			}
			if len(p.Setup) != 1 || !strings.Contains(p.Setup[0].Run, c.run) || strings.Join(p.Setup[0].Net, " ") != c.net {
				t.Fatalf("got %+v, want %q on %s", p.Setup, c.run, c.net)
			}
			spec, _, err := taskfile.Task(bytes.NewReader(p.YAML()))
			if spec.Drive = protocol.DriveManual; err != nil || spec.Validate() != nil || !reflect.DeepEqual(spec.Setup, p.Setup) {
				t.Errorf("the file reads as %+v: %v, %v", spec.Setup, err, spec.Validate())
			}
		})
	}
}

func TestALockfileThatSetupInstallsIsProtected(t *testing.T) {
	project := byName{"package.json": "{}", "package-lock.json": "{}"}
	if p := planFor(project, nil, nil); !slices.Contains(p.Protect, "package-lock.json") {
		t.Errorf("it protects %q", p.Protect)
	}
	if p := planFor(project, nil, nil, "package-lock.json"); p.Setup != nil {
		t.Errorf("an ignored lockfile is no input, but it wrote %+v", p.Setup)
	}
}
