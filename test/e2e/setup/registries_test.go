//go:build registries

package setup

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// byHand runs a script outside Tenon.
func byHand(t *testing.T, dir, script string, env ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + harness.TempDir(t), "npm_config_update_notifier=false"}, env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s\nThe suite registries in .ci/release installs what this needs.", script, err, out)
	}
}

// npmRegistry is a Verdaccio with no uplink, which holds two releases of is-number.
func npmRegistry(t *testing.T) http.Handler {
	dir := harness.TempDir(t)
	byHand(t, dir, "npm pack is-number@6.0.0 is-number@7.0.0", harness.InstallerEnv(t)...)
	harness.WriteFiles(t, dir, map[string]string{"config.yaml": "storage: ./storage\nweb: {enable: false}\npackages: {'**': {access: $all, publish: $all}}\n"})
	free, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	address := free.Addr().String()
	harness.Must(t, free.Close())

	cmd := exec.CommandContext(t.Context(), "verdaccio", "--config", filepath.Join(dir, "config.yaml"), "--listen", address)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	harness.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	harness.Eventually(t, "Verdaccio listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	byHand(t, dir, "for f in *.tgz; do npm publish ./$f --registry http://$AT --//$AT/:_authToken=none; done", "AT="+address)
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
}

// goProxy serves two releases of github.com/google/uuid. A module cache has the layout of a proxy.
func goProxy(t *testing.T) http.Handler {
	cache := harness.TempDir(t)
	byHand(t, cache, "go mod download github.com/google/uuid@v1.5.0 && go mod download github.com/google/uuid@v1.6.0", append(harness.InstallerEnv(t), "GOMODCACHE="+cache)...)
	return http.FileServer(http.Dir(filepath.Join(cache, "cache", "download")))
}

func serveFiles(t *testing.T, files map[string]string) http.Handler {
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, files)
	return http.FileServer(http.Dir(dir))
}

// pythonIndex serves two releases of a made-up wheel.
func pythonIndex(t *testing.T) http.Handler {
	files := map[string]string{}
	for _, version := range []string{"1.0", "2.0"} {
		var wheel bytes.Buffer
		archive, info := zip.NewWriter(&wheel), "tea-"+version+".dist-info/"
		for name, text := range map[string]string{
			"tea.py":                  "def main(): print('tea " + version + "')\n",
			info + "METADATA":         "Metadata-Version: 2.1\nName: tea\nVersion: " + version + "\n",
			info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			info + "entry_points.txt": "[console_scripts]\ntea = tea:main\n",
			info + "RECORD":           "",
		} {
			w, err := archive.Create(name)
			harness.Must(t, err)
			_, err = w.Write([]byte(text))
			harness.Must(t, err)
		}
		harness.Must(t, archive.Close())
		name := "tea-" + version + "-py3-none-any.whl"
		files["simple/tea/"+name] = wheel.String()
		files["simple/tea/index.html"] += fmt.Sprintf("<a href=\"%s#sha256=%x\">%[1]s</a>\n", name, sha256.Sum256(wheel.Bytes()))
	}
	return serveFiles(t, files)
}

// crateIndex is a sparse registry with two releases of a made-up crate.
func crateIndex(t *testing.T) http.Handler {
	files := map[string]string{}
	for _, version := range []string{"1.0.0", "2.0.0"} {
		var crate bytes.Buffer
		packed := gzip.NewWriter(&crate)
		archive := tar.NewWriter(packed)
		for name, text := range map[string]string{
			"Cargo.toml": "[package]\nname = 'tea'\nversion = '" + version + "'\n",
			"src/lib.rs": "pub const NAME: &str = \"tea " + version + "\";\n",
		} {
			harness.Must(t, archive.WriteHeader(&tar.Header{Name: "tea-" + version + "/" + name, Mode: 0o644, Size: int64(len(text))}))
			_, err := archive.Write([]byte(text))
			harness.Must(t, err)
		}
		harness.Must(t, archive.Close())
		harness.Must(t, packed.Close())
		files["dl/tea/"+version+"/download"] = crate.String()
		files["3/t/tea"] += fmt.Sprintf(`{"name":"tea","vers":%q,"deps":[],"cksum":"%x","features":{},"yanked":false}`+"\n", version, sha256.Sum256(crate.Bytes()))
	}
	mux := http.NewServeMux()
	mux.Handle("/", serveFiles(t, files))
	mux.HandleFunc("/config.json", func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"dl": "http://" + r.Host + "/dl"})
	})
	return mux
}
