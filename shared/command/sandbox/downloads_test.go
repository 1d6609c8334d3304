//go:build managers

package sandbox

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// In each test the user downloads by hand, and the same then works in a stage, with no network.

// registry serves files to a client that has the password "secret".
func (w *world) registry(files map[string]string) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		text, found := files[r.URL.Path]
		if _, password, _ := r.BasicAuth(); password != "secret" {
			reply.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			reply.WriteHeader(http.StatusUnauthorized)
		} else if !found {
			reply.WriteHeader(http.StatusNotFound)
		} else {
			_, _ = reply.Write([]byte(text))
		}
	}))
	w.Cleanup(server.Close)
	return server
}

func (w *world) zipped(files map[string]string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, text := range files {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate})
		must(w, err)
		_, err = file.Write([]byte(text))
		must(w, err)
	}
	must(w, archive.Close())
	return data.String()
}

// useInstalled puts the folders of the programs on PATH.
func (w *world) useInstalled(programs ...string) {
	var dirs []string
	for _, name := range programs {
		dirs = append(dirs, filepath.Dir(w.program(name)))
	}
	w.setPath(dirs...)
}

// copyToStage copies files that a tool has made in the workspace.
func (w *world) copyToStage(names string) { w.byHand(`cp -a `+names+` "$STAGE"`, "STAGE="+w.Dir) }

const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>test.example</groupId><artifactId>%s</artifactId>
	<version>1</version><packaging>pom</packaging>%s</project>`

func TestMavenOffline(t *testing.T) {
	atHome(t, func(w *world) {
		w.useInstalled("mvn", "java")
		server := w.registry(map[string]string{"/test/example/base/1/base-1.pom": fmt.Sprintf(pom, "base", "")})
		w.write(w.user+"/.m2/settings.xml", `<settings><localRepository>${user.home}/jars</localRepository>
			<servers><server><id>ours</id><username>me</username><password>secret</password></server></servers>
			<mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>`+server.URL+`</url></mirror></mirrors></settings>`)
		const parent = "<parent><groupId>test.example</groupId><artifactId>base</artifactId><version>%d</version><relativePath/></parent>"
		w.track("pom.xml", fmt.Sprintf(pom, "shop", fmt.Sprintf(parent, 1)))
		w.byHand("mvn -B validate", "MAVEN_OPTS=-Duser.home="+w.user)
		w.works("mvn -B validate")
		w.keepsSecrets()
		w.track("pom.xml", fmt.Sprintf(pom, "shop", fmt.Sprintf(parent, 2)))
		w.hints("mvn -B validate", "Maven has not")
	})
}

func TestGradleOffline(t *testing.T) {
	atHome(t, func(w *world) {
		w.useInstalled("gradle", "java")
		server := w.registry(map[string]string{
			"/test/example/base/1/base-1.pom": strings.Replace(fmt.Sprintf(pom, "base", ""), ">pom<", ">jar<", 1),
			"/test/example/base/1/base-1.jar": w.zipped(map[string]string{"a": "a"}),
		})
		w.write(w.user+"/.gradle/gradle.properties", "password=secret\norg.gradle.daemon=false\n")
		w.track("settings.gradle", "")
		w.track("build.gradle", `repositories { maven {
				url = '`+server.URL+`'; allowInsecureProtocol = true
				credentials { username = 'me'; password = findProperty('password') ?: '' }
			} }
			configurations { used }
			dependencies { used "test.example:base:${findProperty('base') ?: 1}" }
			tasks.register('list') { def used = configurations.used; doLast { println used*.name } }`)
		w.byHand(`ln -s "$FROM" ~/gradle-9; cd; jar -c -0 -M -f gradle.zip gradle-9/; rm gradle-9`, "FROM="+filepath.Dir(filepath.Dir(w.program("gradle"))))
		w.byHand(`gradle -q wrapper --gradle-distribution-url "file://$HOME/gradle.zip"; ./gradlew -q list; rm ~/gradle.zip`,
			"GRADLE_USER_HOME="+w.user+"/.gradle")
		w.copyToStage("gradlew gradle")
		if w.level == landlock { // Gradle's locks use UDP
			w.hints("./gradlew -q list", "--allow remote")
			server.Close()
			w.Remote = true
		}
		if out := w.works("./gradlew -q list"); !strings.Contains(out, "[base-1.jar]") {
			w.Errorf("got %q", out)
		}
		if w.level == full {
			w.hints("./gradlew -q list -Pbase=2", "Gradle has not")
		}
		w.refuses("cat $USERS/.gradle/gradle.properties")
	})
}

// backend is a build backend in small. It is the one package of the index, and so stands for hatchling.
const backend = `import os, zipfile
def build_editable(folder, *_, **__):
    with zipfile.ZipFile(folder + "/shop-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("shop.pth", os.getcwd() + "/lib")
        wheel.writestr("shop-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: shop\nVersion: 1\n")
        wheel.writestr("shop-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("shop-1.dist-info/RECORD", "")
    return "shop-1-py3-none-any.whl"
`

func TestUvRunOffline(t *testing.T) {
	atHome(t, func(w *world) {
		w.setPath(w.useProgram("uv"))
		server := w.registry(map[string]string{
			"/simple/backend/": `<html><a href="/backend-1-py3-none-any.whl">backend-1-py3-none-any.whl</a></html>`,
			"/backend-1-py3-none-any.whl": w.zipped(map[string]string{
				"backend.py":                   backend,
				"backend-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: backend\nVersion: 1\n",
				"backend-1.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
				"backend-1.dist-info/RECORD":   "",
			}),
		})
		w.write(w.user+"/.config/uv/uv.toml", "[[index]]\ndefault = true\nurl = '"+strings.Replace(server.URL, "//", "//me:secret@", 1)+"/simple'\n")
		const project = "[build-system]\nrequires = ['backend']\nbuild-backend = 'backend'\n" +
			"[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = [%s]\n"
		w.track("pyproject.toml", fmt.Sprintf(project, "'backend'"))
		w.track("lib/shop.py", "WORD = 'old'")
		w.byHand("uv sync", "UV_PYTHON_DOWNLOADS=never")
		w.copyToStage("uv.lock")
		w.write(w.Dir+"/lib/shop.py", "WORD = 'new'")
		w.works(`test "$(uv run --locked python -c 'import backend, shop; print(shop.WORD)')" = new; rm -r .venv`)
		w.keepsSecrets()
		w.track("pyproject.toml", fmt.Sprintf(project, "'absent'"))
		w.hints("uv run python -c pass", "uv sync")
	})
}

func TestUvPythons(t *testing.T) {
	atHome(t, func(w *world) {
		w.setPath(w.useProgram("uv"))
		for _, name := range []string{"global", "above", "file", "shell"} {
			w.byHand("uv venv -q ~/pythons/"+name, "UV_PYTHON_DOWNLOADS=never")
		}
		w.Read = append(w.Read, w.user+"/pythons")
		const chosen = `uv python find | xargs dirname | xargs dirname | xargs basename`
		w.write(w.user+"/.config/uv/.python-version", w.user+"/pythons/global")
		w.agrees(chosen, "global")
		w.write(w.user+"/code/.python-version", w.user+"/pythons/above")
		w.agrees(chosen, "above")
		w.track(".python-version", w.user+"/pythons/file")
		w.agrees(chosen, "file")
		w.Environ = append(w.Environ, "UV_PYTHON="+w.user+"/pythons/shell")
		w.agrees(`uv run python -c 'import sys; print(sys.prefix.split("/")[-1])'`, "shell")
	})
}

func TestCorepackOffline(t *testing.T) {
	atHome(t, func(w *world) {
		w.setPath(w.useProgram("node", "corepack"))
		w.track("package.json", `{"packageManager": "pnpm@9.15.9"}`)
		w.byHand("corepack enable --install-directory ~/bin; pnpm --version; corepack install -g pnpm@9.15.4", harness.InstallerEnv(w)...)
		w.agrees("pnpm --version", "9.15.9")
		w.untrack("package.json")
		w.agrees("pnpm --version", "9.15.4")
		w.hints("corepack pnpm@9.15.3 --version", "corepack install")
	})
}

func TestPnpmVersionsOffline(t *testing.T) {
	atHome(t, func(w *world) {
		w.setPath(w.useProgram("node", "pnpm"))
		w.track("package.json", `{"packageManager": "pnpm@10.15.0"}`)
		w.byHand("pnpm --version", harness.InstallerEnv(w)...)
		w.agrees("pnpm --version", "10.15.0")
	})
}

func TestYarnOffline(t *testing.T) {
	atHome(t, func(w *world) {
		w.setPath(w.useProgram("node", "npm"), w.user+"/yarn/node_modules/.bin")
		w.Environ = append(w.Environ, "YARN_ENABLE_TELEMETRY=0")
		w.track("package.json", `{"dependencies": {"is-number": "7.0.0"}}`)
		w.byHand(`npm install --prefix ~/yarn @yarnpkg/cli-dist@4.18.1; touch yarn.lock
			YARN_NPM_REGISTRY_SERVER=$(npm config get registry) yarn install`, harness.InstallerEnv(w)...)
		w.copyToStage("yarn.lock .pnp.cjs")
		const test = `yarn node -e 'process.exit(+!require("is-number")(1))'`
		if w.level == full {
			w.works(test)
		}
		w.works("yarn install --immutable; " + test)

		// A project can keep the cache itself, and commit it.
		w.track(".yarnrc.yml", "enableGlobalCache: false\n")
		w.byHand("yarn install; rm -r ~/.yarn")
		w.copyToStage(".yarn .pnp.cjs")
		w.works("yarn install --immutable --immutable-cache; " + test)
	})
}
