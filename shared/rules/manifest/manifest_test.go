package manifest

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyAChangeOfDependenciesCounts(t *testing.T) {
	const (
		pkg     = `{"version": "1.0.0", "scripts": {"test": "a"}, "dependencies": {"a": "1", "b": "2"}}`
		npmLock = `{"version": "1", "packages": {"": {"version": "1"}, "node_modules/a": {"version": "1"}}}`
		uvLock  = "[[package]]\nname = 'own'\nversion = '1'\nsource = {editable = '.'}\n[[package]]\nname = 'a'\nversion = '1'\nsource = {registry = 'r'}\n"
	)
	for _, c := range []struct {
		file, before, after string
		differs             bool
	}{
		{"package.json", pkg, `{"dependencies": {"a": "99", "b": "2"}}`, true},
		{"package.json", pkg, "\ufeff{\r\n\"dependencies\": {\"b\": \"2\", \"a\": \"1\"}, \"devDependencies\": {}, \"version\": \"2.0.0\"}\r\n", false},
		{"package.json", pkg, `{"dependencies": {"a": "1", "b": "2"}, "pnpm": {"overrides": {"c": "1"}}}`, true},
		{"package.json", pkg, `{`, true},
		{"package.json", pkg, ``, true},
		{"package.json", ``, `{"name": "new"}`, false},
		{"package-lock.json", npmLock, `{"version": "2", "packages": {"": {"version": "2"}, "node_modules/a": {"version": "1"}}}`, false},
		{"package-lock.json", npmLock, `{"packages": {"node_modules/a": {"version": "2"}}}`, true},
		{"pnpm-workspace.yaml", "catalog: {a: 1}", "catalog: {a: 2}", true},
		{"pnpm-workspace.yaml", "catalog: {a: 1}", "# ours\ncatalog:\n  a: 1\n", false},
		{"yarn.lock", "a@1:\n  resolved \"x#1\"\n", "a@1:\n  resolved \"x#2\"\n", true},
		{"requirements/dev.txt", "a==1\n", "# tools\r\na==1  # why\r\n\r\n", false},
		{"requirements.txt", "a==1\n", "a==2\n", true},
		{"pyproject.toml", "[project]\ndependencies = ['a']", "[project]\nversion = '2'\ndependencies = [\n'a',\n]\n[tool.ruff]\nx = 1", false},
		{"pyproject.toml", "", "[dependency-groups]\ndev = ['a']", true},
		{"setup.py", "setup(version='1', install_requires=['a[x]', 'b==1'])", "setup(version='2', install_requires=['a[x]', 'b==1'])", false},
		{"setup.py", "setup(install_requires=['a[x]', 'b==1'])", "setup(install_requires=['a[x]', 'b==2'])", true},
		{"setup.cfg", "[options]\ninstall_requires =\n  a==1\nzip_safe = 1", "[options]\ninstall_requires =\n  a==2\nzip_safe = 1", true},
		{"uv.lock", uvLock, strings.Replace(uvLock, "'1'", "'2'", 1), false},
		{"uv.lock", uvLock, strings.ReplaceAll(uvLock, "'1'", "'2'"), true},
		{"go.mod", "module m\nrequire a.b/c v1.0.0 // indirect\n", "module m\ngo 1.22\nrequire (\na.b/c v1.0.0\n)\n", false},
		{"go.mod", "module m\nrequire a.b/c v1.0.0\n", "module m\nrequire a.b/c v1.0.1\n", true},
		{"Cargo.toml", "[package]\nversion = '1'\n[dependencies]\na = '1'", "[package]\nversion = '2'\n[dependencies]\na = '1'", false},
		{"Cargo.toml", "[dependencies]\na = '1'", "[dependencies]\na = '2'", true},
	} {
		m, known := At(c.file)
		if !known || m.Differs([]byte(c.before), []byte(c.after)) != c.differs {
			t.Errorf("%s from %q to %q: want differs to be %t", c.file, c.before, c.after, c.differs)
		}
	}
}

func TestAManifestMakesOnlyWhatItsProjectInstalls(t *testing.T) {
	has := func(file string) bool { return slices.Contains([]string{"env/pyvenv.cfg", "vendor/modules.txt"}, file) }
	for _, c := range []struct {
		file, dep      string
		members, makes bool
	}{
		{"package.json", "node_modules", false, true},
		{"package.json", "node_modules/.bin", false, true},
		{"pnpm-lock.yaml", "web/node_modules", false, true},
		{"web/package.json", "node_modules", true, true},
		{"test/fixture/package.json", "node_modules", false, false},
		{"web/package.json", "webapp/node_modules", true, false},
		{"package.json", "env", false, false},
		{"requirements/dev.txt", "env", false, true},
		{"docs/requirements.txt", "env", false, false},
		{"go.mod", "vendor", false, true},
		{"go.mod", "build", false, false},
	} {
		m, _ := At(c.file)
		installed, known := InstalledAt(c.dep, has)
		if installed.Members = c.members; (known && m.Makes(installed)) != c.makes {
			t.Errorf("%s and %s: want makes to be %t", c.file, c.dep, c.makes)
		}
	}
}
