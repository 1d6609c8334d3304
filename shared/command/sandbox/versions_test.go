package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// atHome runs test at each level, with both the workspace (~/code/shop) and Tenon's home under the user's home.
func atHome(t *testing.T, test func(w *world)) {
	atBothLevels(t, func(w *world) {
		w.live, w.tenon = w.user+"/code/shop", w.user+"/.local/state/tenon"
		w.Workspace, w.Dir, w.Cache, w.Scratch = w.live, w.tenon+"/stage", w.tenon+"/cache", w.tenon+"/tmp"
		w.Hide = []string{w.tenon}
		w.track("sub/file", "")
		test(w)
	})
}

// track writes a file to the workspace and to the stage.
func (w *world) track(name, text string) {
	w.write(filepath.Join(w.live, name), text)
	w.write(filepath.Join(w.Dir, name), text)
}

func (w *world) untrack(name string) {
	must(w, errors.Join(os.Remove(filepath.Join(w.live, name)), os.Remove(filepath.Join(w.Dir, name))))
}

// ignore writes a file that git ignores, and which the stage therefore lacks.
func (w *world) ignore(name, text string) {
	w.write(filepath.Join(w.live, name), text)
	w.Ignored = append(w.Ignored, filepath.Join(w.live, name))
}

// install makes a stand-in for one version of a program, which prints that version.
func (w *world) install(path, version string) { w.write(path, "#!/bin/sh\necho "+version+"\n") }

func (w *world) setPath(dirs ...string) {
	w.Environ = append(w.Environ, "PATH="+strings.Join(append(dirs, "/usr/bin", "/bin"), ":"))
}

// byHand runs a script in the workspace, outside any sandbox, with further NAME=value pairs.
func (w *world) byHand(script string, env ...string) string {
	w.Helper()
	var stderr strings.Builder
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = w.live, slices.Concat(w.Environ, env), &stderr
	out, err := cmd.Output()
	if err != nil {
		w.Fatalf("by hand, %s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// agrees wants a script to print the same by hand and in the stage, and no complaint there.
func (w *world) agrees(script, want string) {
	w.Helper()
	if got := w.byHand(script); got != want {
		w.Errorf("by hand, %s prints %q, want %q", script, got, want)
	}
	if got := strings.TrimSpace(w.works(script)); got != want {
		w.Errorf("in the stage, %s prints %q, want %q", script, got, want)
	}
}

// keepsSecrets wants the word "secret" in no variable, and in no file that can be read in the private or the user's home.
func (w *world) keepsSecrets() {
	w.Helper()
	const read = `env; cat "$@" 2>/dev/null || true; grep -RIs secret "$HOME" || true`
	var files []string
	for _, file := range strings.Fields(w.byHand(`grep -rIl secret "$HOME"`)) {
		files = append(files, quote(file))
	}
	if out := w.works("set -- " + strings.Join(files, " ") + "; " + read); strings.Contains(out, "secret") {
		w.Errorf("a secret can be read:\n%s", out)
	}
}

// asdfShim stands in for asdf: a variable, then the nearest file that names the tool, then the home's.
const asdfShim = `#!/bin/sh -e
named() { [ ! -f "$1/.tool-versions" ] || awk '$1 == "nodejs" { print $2 }' "$1/.tool-versions" | tr -d '\r'; }
version=$ASDF_NODEJS_VERSION dir=$PWD
while [ -z "$version" ] && [ -n "$dir" ]; do version=$(named "$dir") dir=${dir%/*}; done
exec "${ASDF_DATA_DIR:-$HOME/.asdf}/installs/nodejs/${version:-$(named "$HOME")}/bin/node"
`

func TestVersionsUnderAStandInForAsdf(t *testing.T) {
	atHome(t, func(w *world) {
		for _, version := range strings.Fields("1 2 3 4 5") {
			w.install(w.user+"/.asdf/installs/nodejs/"+version+"/bin/node", version)
		}
		w.write(w.user+"/.asdf/shims/node", asdfShim)
		w.write(w.user+"/.asdf/plugins/nodejs/.git/config", "url = https://me:secret@example.test")
		w.setPath(w.user + "/.asdf/shims")

		w.write(w.user+"/.tool-versions", "nodejs 1\n")
		w.agrees("node", "1")
		w.write(w.user+"/code/.tool-versions", "# ours\r\n\r\nnodejs 2\r\n")
		w.agrees("node", "2")
		w.track(".tool-versions", "ruby 3\n")
		w.agrees("node", "2")
		w.track(".tool-versions", "nodejs 3\n")
		w.agrees("node", "3")
		w.untrack(".tool-versions")
		w.ignore(".tool-versions", "nodejs 4\n")
		w.agrees("node", "4")
		w.Environ = append(w.Environ, "ASDF_NODEJS_VERSION=5", "ASDF_NODEJS_TOKEN=secret")
		w.agrees("node", "5")
		w.keepsSecrets()
	})
}

func TestVersionsUnderAStandInForNvm(t *testing.T) {
	atHome(t, func(w *world) {
		for _, version := range []string{"v1", "v2"} {
			w.install(w.user+"/.nvm/versions/node/"+version+"/bin/node", version)
		}
		w.write(w.user+"/.nvm/nvm.sh", `nvm() { PATH=$NVM_DIR/versions/node/$(cat .nvmrc)/bin:$PATH; }`)
		w.write(w.user+"/.npmrc", "_authToken=secret")
		w.write(w.user+"/.nvm/versions/node/v2/etc/npmrc", "_authToken=secret")
		w.setPath(w.user + "/.nvm/versions/node/v1/bin")
		w.Environ = append(w.Environ, "NVM_DIR="+w.user+"/.nvm", "NVM_AUTH_HEADER=secret")
		w.track(".nvmrc", "v2")
		w.agrees("node", "v1")
		w.agrees(`. "$NVM_DIR/nvm.sh"; nvm use; node`, "v2")
		w.keepsSecrets()
	})
}

func TestOnlyVersionsAreTakenFromSettings(t *testing.T) {
	atHome(t, func(w *world) {
		w.install(w.user+"/.local/share/mise/shims/node", "1")
		w.install(w.user+"/bin/uv", "1")
		w.install(w.user+"/bin/java", "1")
		w.setPath(w.user+"/.local/share/mise/shims", w.user+"/bin")
		const config = `
			[tools]
			node = { version = "22", install_env = { TOKEN = "secret" } }
			"cargo:https://me:secret@example.test/tool" = "1"
			[alias]
			tool = "asdf:https://me:secret@example.test/tool"
			[env]
			TOKEN = "secret"
			[settings]
			github.credential_command = "echo secret"`
		w.write(w.user+"/.config/mise/config.toml", config)
		w.write(w.user+"/code/mise.toml", config)
		w.ignore("mise.local.toml", config)
		w.write(w.user+"/.config/uv/uv.toml", `index-url = "https://me:secret@example.test/simple"`)
		w.track("uv.lock", `registry = "https://example.test/simple"`)
		w.write(w.user+"/.m2/repository/a.jar", "jar")
		w.write(w.user+"/.m2/settings.xml", "<settings><servers><server><password>secret</password></server></servers></settings>")
		w.write(w.user+"/.gradle/caches/modules-2/a.jar", "jar")
		w.write(w.user+"/.gradle/gradle.properties", "password=secret")
		w.Environ = append(w.Environ, "MISE_GITHUB_TOKEN=secret", "UV_PUBLISH_TOKEN=secret")
		w.works(`grep "node.*22" "$MISE_GLOBAL_CONFIG_FILE"; grep example.test ~/.config/uv/uv.toml; cat $USERS/.m2/repository/a.jar`)
		w.keepsSecrets()

		w.Environ = append(w.Environ, "UV_DEFAULT_INDEX=https://example.test/secret/simple")
		w.keepsSecrets()

		w.write(w.user+"/code/mise.toml", `TOKEN = secret`)
		if _, _, err := w.try("true"); !errors.Is(err, ErrSetup) || !strings.Contains(err.Error(), "code/mise.toml") || strings.Contains(err.Error(), "secret") {
			w.Errorf("with a broken file: %v", err)
		}
	})
}

func TestAVersionFileCannotLeadToAnotherFile(t *testing.T) {
	atHome(t, func(w *world) {
		w.install(w.user+"/bin/uv", "1")
		w.setPath(w.user + "/bin")
		for _, name := range []string{".tool-versions", ".python-version", ".nvmrc"} {
			for _, dir := range []string{w.live, w.user + "/code", w.user + "/.local"} {
				must(w, os.Symlink(w.user+"/.ssh/id", filepath.Join(dir, name)))
			}
			w.Ignored = append(w.Ignored, filepath.Join(w.live, name))
		}
		must(w, syscall.Mkfifo(w.user+"/.tool-versions", 0o600))
		w.keepsSecrets()
	})
}
