//go:build docker

package compose

import (
	"archive/tar"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/tenon-runtime/tenon/test/harness"
)

// image maps each path in a stand-in image to the file on this machine that it copies.
type image map[string]string

// standIns returns the variables that put local images in the place of the official ones.
func standIns(t *testing.T) []string {
	base := image{}
	for _, name := range strings.Fields("sh cat env grep install mkdir rm sleep git") {
		program, err := exec.LookPath(name)
		harness.Must(t, err)
		base.addProgram("usr/bin/"+name, program)
	}
	base["bin/sh"] = base["usr/bin/sh"]

	nats, built := image{}, t.TempDir()
	output(t, exec.Command("go", "build", "-buildvcs=false", "-o", built, "github.com/nats-io/nats-server/v2", "./testdata/wget"))
	for _, name := range []string{"nats-server", "wget"} {
		nats.addProgram("usr/bin/"+name, filepath.Join(built, name))
	}

	golang := maps.Clone(base)
	golang.addGo(t)
	baseTag := base.load(t, "base")
	return []string{
		"TENON_BASE_IMAGE=" + baseTag, "TENON_WORKER_IMAGE=" + baseTag, "TENON_NATS_IMAGE=" + nats.load(t, "nats"),
		"TENON_GO_IMAGE=" + golang.load(t, "go", "HOME=/root", "GOPROXY=file:///proxy", "GOSUMDB=off", "GOTOOLCHAIN=local"),
	}
}

func (im image) addProgram(name, program string) {
	im[name] = program
	libraries, _ := exec.Command("ldd", program).Output() // it fails for a static program
	for _, library := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(libraries), -1) {
		im[library[1][1:]] = library[1]
	}
}

// addGo adds this machine's Go, and the modules of go.mod as a proxy on disk.
func (im image) addGo(t *testing.T) {
	env := strings.Split(output(t, exec.Command("go", "env", "GOROOT", "GOMODCACHE")), "\n")
	for _, part := range []string{"VERSION", "go.env", "bin", "lib", "pkg", "src"} {
		harness.Must(t, fs.WalkDir(os.DirFS(env[0]), part, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !strings.Contains(name, "testdata") && !strings.HasSuffix(name, "_test.go") {
				im["usr/local/go/"+name] = filepath.Join(env[0], name)
			}
			return err
		}))
	}
	text, err := os.ReadFile(filepath.Join(harness.Root(t), "go.mod"))
	harness.Must(t, err)
	mod, err := modfile.Parse("go.mod", text, nil)
	harness.Must(t, err)
	for _, required := range mod.Require {
		escaped, err := module.EscapePath(required.Mod.Path)
		harness.Must(t, err)
		for _, kind := range []string{".mod", ".zip"} {
			name := escaped + "/@v/" + required.Mod.Version + kind
			if file := filepath.Join(env[1], "cache", "download", name); fileExists(file) {
				im["proxy/"+name] = file
			}
		}
	}
}

func fileExists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// load imports the image unless the engine has it, and returns its tag. An image that stays keeps its build cache.
func (im image) load(t *testing.T, name string, environ ...string) string {
	digest := sha256.New()
	harness.Must(t, im.writeTar(digest))
	tag := fmt.Sprintf("tenon-stand-in-%s:%.6x", name, digest.Sum(nil))
	if docker(nil, "image", "inspect", tag).Run() == nil {
		return tag
	}
	cmd := docker(nil, "import", "--change", "ENV PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin "+strings.Join(environ, " "), "-", tag)
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(im.writeTar(to)) }()
	cmd.Stdin = from
	output(t, cmd)
	return tag
}

func (im image) writeTar(w io.Writer) error {
	archive := tar.NewWriter(w)
	folders := map[string]int64{"tmp": 0o1777, "root": 0o700, "etc": 0, "var": 0, "var/lib": 0, "usr/local/bin": 0, "usr/local": 0}
	for name := range im {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			folders[dir] = 0
		}
	}
	var err error
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: cmp.Or(folders[dir], 0o755)}))
	}
	add := func(name string, mode int64, content []byte) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}))
		_, failed := archive.Write(content)
		err = errors.Join(err, failed)
	}
	add("etc/passwd", 0o644, []byte("root:x:0:0::/root:/bin/sh\n"))
	for _, name := range slices.Sorted(maps.Keys(im)) {
		content, failed := os.ReadFile(im[name])
		err = errors.Join(err, failed)
		add(name, 0o755, content)
	}
	return errors.Join(err, archive.Close())
}
