//go:build managers && (amd64 || arm64)

package sandbox

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// On the island, the public registries' names lead to the test's server. So each tool runs with its defaults.
func TestEachToolFetchesThroughNet(t *testing.T) {
	i := onIsland(t)
	if i == nil {
		return
	}
	const npm = `echo '{"name":"app"}' >package.json; %s; grep fetched node_modules/tiny/index.js`
	tools := []struct{ name, host, script string }{
		{"npm", "registry.npmjs.org", fmt.Sprintf(npm, "npm install tiny")},
		{"pnpm", "registry.npmjs.org", fmt.Sprintf(npm, "pnpm add tiny")},
		{"go", "proxy.golang.org", "go mod init app; GOSUMDB=off go get example.test/tiny@v1.0.0; grep -r fetched $GOMODCACHE/example.test"},
		{"pip", "pypi.org", "pip install --target lib tiny; grep fetched lib/tiny.py"},
		{"uv", "pypi.org", "uv pip install --target lib tiny; grep fetched lib/tiny.py"},
		{"cargo", "index.crates.io", "cargo init --name app --vcs none; cargo add tiny; cargo fetch; grep -r fetched $CARGO_HOME/registry/src"},
		{"git", "git.example.test", "git clone https://git.example.test/tiny.git; grep fetched tiny/file"},
		{"curl", "files.example.test", "curl -fsS https://files.example.test/file | grep fetched"},
	}
	var names []string
	for _, tool := range tools {
		i.name(tool.host, farAddress)
		names = append(names, tool.host)
	}
	authority := serveRegistries(t, names)
	for _, tool := range tools {
		t.Run(tool.name, func(t *testing.T) {
			atBothLevels(t, func(w *world) {
				w.write(w.user+"/ca.pem", authority)
				w.Environ = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "SSL_CERT_FILE=" + w.user + "/ca.pem"}
				w.Net, w.Timeout = one(tool.host), time.Minute
				res, out, err := w.try(tool.script)
				if err != nil || res.ExitCode != 0 || !slices.Equal(res.Net.Reached, one(tool.host+":443")) || res.Net.Refused != nil {
					w.Errorf("%+v, %v\n%s", res, err, out)
				}
			})
		})
	}
}

// serveRegistries serves one tiny package for each tool, and returns the certificate of its authority.
func serveRegistries(t *testing.T, names []string) string {
	const wheel, goModule = "tiny-1.0.0-py3-none-any.whl", "module example.test/tiny\n"
	crate := tarball(t, "tiny-1.0.0/Cargo.toml", "[package]\nname = \"tiny\"\nversion = \"1.0.0\"\n", "tiny-1.0.0/src/lib.rs", "// fetched\n")
	files := map[string]string{
		"registry.npmjs.org/tiny": `{"name":"tiny","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"tiny","version":"1.0.0",` +
			`"dist":{"tarball":"https://registry.npmjs.org/tiny/-/tiny-1.0.0.tgz"}}}}`,
		"registry.npmjs.org/tiny/-/tiny-1.0.0.tgz": tarball(t, "package/package.json", `{"name":"tiny","version":"1.0.0"}`, "package/index.js", "// fetched"),

		"proxy.golang.org/example.test/tiny/@v/list":        "v1.0.0\n",
		"proxy.golang.org/example.test/tiny/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"proxy.golang.org/example.test/tiny/@v/v1.0.0.mod":  goModule,
		"proxy.golang.org/example.test/tiny/@v/v1.0.0.zip": zipped(t, "example.test/tiny@v1.0.0/go.mod", goModule,
			"example.test/tiny@v1.0.0/tiny.go", "package tiny // fetched\n"),

		"pypi.org/simple/tiny/": `<!DOCTYPE html><a href="/` + wheel + `">` + wheel + `</a>`,
		"pypi.org/" + wheel: zipped(t, "tiny.py", "# fetched\n", "tiny-1.0.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0.0\n",
			"tiny-1.0.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", "tiny-1.0.0.dist-info/RECORD", ""),

		"index.crates.io/config.json": `{"dl":"https://index.crates.io/crates"}`,
		"index.crates.io/ti/ny/tiny": fmt.Sprintf(`{"name":"tiny","vers":"1.0.0","deps":[],"features":{},"yanked":false,"cksum":"%x"}`,
			sha256.Sum256([]byte(crate))),
		"index.crates.io/crates/tiny/1.0.0/download": crate,

		"files.example.test/file": "fetched\n",
	}
	create := exec.Command("sh", "-ec", "git init -q; echo fetched >file; git add file; git -c user.name=a -c user.email=a@example.test commit -qm a; git update-server-info")
	create.Dir, create.Env = t.TempDir(), one("PATH="+os.Getenv("PATH"))
	must(t, create.Run())
	repository := http.StripPrefix("/tiny.git", http.FileServer(http.Dir(create.Dir+"/.git")))

	authority, certificate := certify(t, names)
	l, err := tls.Listen("tcp", farAddress+":443", &tls.Config{Certificates: []tls.Certificate{certificate}})
	must(t, err)
	go func() {
		_ = http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if text, found := files[r.Host+r.URL.Path]; found {
				http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
			} else {
				repository.ServeHTTP(w, r)
			}
		}))
	}()
	return authority
}

func certify(t *testing.T, names []string) (authority string, server tls.Certificate) {
	issue := func(subject, issuer *x509.Certificate, signer *ecdsa.PrivateKey, public *ecdsa.PublicKey) []byte {
		subject.NotBefore, subject.NotAfter, subject.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().Add(time.Hour), true
		der, err := x509.CreateCertificate(rand.Reader, subject, issuer, public, signer)
		must(t, err)
		return der
	}
	rootKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "island"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}
	root, err := x509.ParseCertificate(issue(root, root, rootKey, &rootKey.PublicKey))
	must(t, err)
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "registry"}, DNSNames: names, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw})),
		tls.Certificate{Certificate: [][]byte{issue(leaf, root, rootKey, &key.PublicKey)}, PrivateKey: key}
}

// tarball and zipped take a name and a text for each file.
func tarball(t *testing.T, files ...string) string {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for file := range slices.Chunk(files, 2) {
		must(t, archive.WriteHeader(&tar.Header{Name: file[0], Mode: 0o644, Size: int64(len(file[1]))}))
		_, _ = io.WriteString(archive, file[1])
	}
	must(t, archive.Close())
	must(t, compressed.Close())
	return packed.String()
}

func zipped(t *testing.T, files ...string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for file := range slices.Chunk(files, 2) {
		entry, err := archive.Create(file[0])
		must(t, err)
		_, _ = io.WriteString(entry, file[1])
	}
	must(t, archive.Close())
	return packed.String()
}
