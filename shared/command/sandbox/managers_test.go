//go:build managers

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The managers in these tests are real. The versions that they choose between are stand-ins.

// program returns the real file of a program that the suite needs.
func (w *world) program(name string) string {
	w.Helper()
	path, err := exec.LookPath(name)
	must(w, err)
	path, err = filepath.EvalSymlinks(path)
	must(w, err)
	return path
}

// useProgram links real programs into ~/bin, and returns that folder.
func (w *world) useProgram(names ...string) string {
	w.Helper()
	must(w, os.MkdirAll(w.user+"/bin", 0o755))
	for _, name := range names {
		must(w, os.Symlink(w.program(name), w.user+"/bin/"+name))
	}
	return w.user + "/bin"
}

func (w *world) useMise() {
	for _, version := range strings.Fields("1.0.0 2.0.0 2.1.0 3.0.0 4.0.0 5.0.0 6.0.0") {
		w.install(w.user+"/.local/share/mise/installs/node/"+version+"/bin/node", version)
	}
	w.install(w.user+"/system/node", "system")
	w.setPath(w.user+"/.local/share/mise/shims", w.useProgram("mise"), w.user+"/system")
	w.Environ = append(w.Environ, "MISE_OFFLINE=1")
	w.write(w.user+"/.config/mise/config.toml", "[tools]\nnode = '1'\n[env]\nTOKEN = 'secret'\n")
	w.byHand("mise reshim")
}

func miseFile(version string) string { return "[tools]\nnode = '" + version + "'\n[env]\nA = 'b'\n" }

func TestMiseShims(t *testing.T) {
	atHome(t, func(w *world) {
		w.useMise()
		w.agrees("node", "1.0.0")
		w.write(w.user+"/code/mise.toml", "[tools]\nnode = '2'\n[env]\nKEY = 'secret'\n")
		w.byHand("cd ..; mise trust")
		w.agrees("node", "2.1.0")
		w.write(w.user+"/code/mise.lock", "[[tools.node]]\nversion = '2.0.0'\nbackend = 'core:node'\n")
		w.agrees("node", "2.0.0")

		w.track("mise.toml", miseFile("3"))
		if out := w.refuses("node"); !strings.Contains(out, "not trusted") {
			w.Errorf("a file that the user does not trust gave %q", out)
		}
		w.byHand("mise trust")
		w.agrees("node", "3.0.0")
		w.track("sub/.tool-versions", "nodejs 4.0.0\n")
		w.agrees("cd sub; node", "4.0.0")
		w.ignore("mise.local.toml", "[tools]\nnode = '5'\n[env]\nKEY = 'secret'\n")
		w.agrees("node", "5.0.0")
		w.Environ = append(w.Environ, "MISE_NODE_VERSION=6")
		w.agrees("node; mise exec -- node", "6.0.0\n6.0.0")
		w.keepsSecrets()
		w.Deps = []Bind{{w.live + "/mise.local.toml", "mise.local.toml"}}
		w.agrees("mise exec -- printenv KEY", "secret")
	})
}

func TestMiseSettings(t *testing.T) {
	atHome(t, func(w *world) {
		w.useMise()
		w.write(w.user+"/.config/mise/conf.d/ours.toml", "[settings]\ntrusted_config_paths = ['~/code']\nidiomatic_version_file_enable_tools = ['node']\n")
		w.write(w.user+"/code/.nvmrc", "v2.0.0\n")
		w.agrees("node", "2.0.0")
		w.track(".nvmrc", "3\n")
		w.agrees("node", "3.0.0")
		w.track("mise.ci.toml", miseFile("4"))
		w.Environ = append(w.Environ, "MISE_ENV=ci")
		w.agrees("node", "4.0.0")
	})
}

func TestMiseActivated(t *testing.T) {
	atHome(t, func(w *world) {
		w.useMise()
		w.track("mise.toml", miseFile("3"))
		w.byHand("mise trust")
		w.setPath(w.user+"/bin", w.user+"/system")
		// The shell that submits the task is in another folder.
		w.Environ = strings.Split(w.byHand(`cd; bash -c 'eval "$(mise activate bash)"; _mise_hook; env'`), "\n")
		if got := w.byHand("node"); got != "1.0.0" {
			w.Fatalf("the activated shell has %q", got)
		}
		if got := w.works("node; sh -lc node"); got != "3.0.0\n3.0.0\n" {
			w.Errorf("the stage has %q", got)
		}
		w.keepsSecrets()
	})
}

func TestMiseNeverFallsBackOnTheSystem(t *testing.T) {
	atHome(t, func(w *world) {
		w.useMise()
		for _, missing := range []string{"9", "9.0.0"} {
			w.write(w.Dir+"/.tool-versions", "node "+missing+"\n")
			if out := w.refuses("node"); !strings.Contains(out, missing) {
				w.Errorf("a version that is not installed gave %q", out)
			}
		}
	})
}

func TestPyenv(t *testing.T) {
	atHome(t, func(w *world) {
		root := w.user + "/.pyenv"
		for _, version := range strings.Fields("3.1.0 3.2.0 3.3.0 3.4.0 3.5.0 3.6.0 3.7.0") {
			w.install(root+"/versions/"+version+"/bin/python", version)
		}
		w.byHand(`cd "$FROM"; cp -a bin libexec pyenv.d ~/.pyenv`, "FROM="+filepath.Dir(filepath.Dir(w.program("pyenv"))))
		w.setPath(root+"/shims", root+"/bin")
		w.byHand("pyenv rehash; pyenv global 3.1.0")
		w.agrees("python", "3.1.0")
		w.write(w.user+"/.local/.python-version", "3.7.0\n") // above the stage alone
		w.agrees("python", "3.1.0")
		w.write(w.user+"/code/.python-version", "3.2\r\n")
		w.agrees("python", "3.2.0")
		w.track("sub/.python-version", "3.3.0\n")
		w.agrees("python; cd sub; python", "3.2.0\n3.3.0")
		w.track(".python-version", "3.4.0\n")
		w.agrees("python", "3.4.0")
		must(w, os.Remove(w.Dir+"/.python-version"))
		if got := w.works("python"); got != "3.2.0\n" {
			w.Errorf("a change that removes the file gets %q", got)
		}
		w.ignore(".python-version", "3.5.0\n")
		w.agrees("python", "3.5.0")
		w.Environ = append(w.Environ, "PYENV_VERSION=3.6.0")
		w.agrees("python", "3.6.0")
	})
}

func TestRustup(t *testing.T) {
	atHome(t, func(w *world) {
		w.setPath(w.useProgram("rustup"))
		must(w, os.Symlink("rustup", w.user+"/bin/rustc"))
		w.Environ = append(w.Environ, "RUSTUP_AUTO_INSTALL=0")
		for _, name := range strings.Fields("default above file override deep shell stray") {
			w.install(w.user+"/built/"+name+"/bin/rustc", name)
			w.byHand("mkdir ~/built/" + name + "/lib; rustup toolchain link " + name + " ~/built/" + name)
		}
		w.byHand("rustup default default")
		w.agrees("rustc", "default")
		w.write(w.user+"/.local/rust-toolchain", "stray\n") // above the stage alone
		w.agrees("rustc", "default")
		w.write(w.user+"/code/rust-toolchain.toml", "[toolchain]\r\nchannel = 'above'\r\n")
		w.agrees("rustc", "above")
		w.track("rust-toolchain.toml", "[toolchain]\nchannel = 'file'\n")
		w.agrees("rustc", "file")
		w.byHand("rustup override set override; cd sub; rustup override set deep")
		w.agrees("rustc; rustc +default; cd sub; rustc", "override\ndefault\ndeep")
		w.Environ = append(w.Environ, "RUSTUP_TOOLCHAIN=shell")
		w.agrees("rustc", "shell")
	})
}

func TestCargoHints(t *testing.T) {
	atHome(t, func(w *world) {
		sysroot, err := exec.Command("rustc", "--print", "sysroot").Output()
		must(w, err)
		w.setPath(strings.TrimSpace(string(sysroot)) + "/bin")
		w.Environ = append(w.Environ, "RUST_BACKTRACE=1")
		const manifest = "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n"
		w.track("Cargo.toml", manifest)
		w.track("src/lib.rs", `#[test] fn fails() { std::fs::read("absent").unwrap(); }`)
		if out := w.works("! cargo test"); !strings.Contains(out, "RUST_BACKTRACE") || Hint([]byte(out), w.Spec) != "" {
			w.Errorf("the hint is %q for %s", Hint([]byte(out), w.Spec), out)
		}
		w.track("Cargo.toml", manifest+"[dependencies]\nserde = '1'\n")
		w.hints("cargo test", "cargo fetch")
		if w.level == landlock { // Cargo comes upon the file, above the stage
			w.write(w.user+"/.cargo/config.toml", "")
			w.hints("cargo test", "--read "+w.user+"/.cargo/config.toml")
		}
	})
}
