// Package treetest makes and reads real folders and git repositories for tests. It shares no code with the scanner,
// so that a test can hold one against the other.
package treetest

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// T is the part of testing.TB that a property test has too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Files gives what is at each path: the text of a file with mode 644, or the result of Mode or Link.
type Files map[string]string

const (
	modeMark = "<mode %03o>"
	linkMark = "<link>"
)

// Mode describes a file with these permission bits.
func Mode(mode fs.FileMode, text string) string {
	if mode == 0o644 {
		return text
	}
	return fmt.Sprintf(modeMark, uint32(mode)) + text
}

// Link describes a symbolic link.
func Link(target string) string { return linkMark + target }

func parse(file string) (*change.Entry, string) {
	if target, ok := strings.CutPrefix(file, linkMark); ok {
		return change.LinkEntry(target), target
	}
	mode := uint32(0o644)
	if _, err := fmt.Sscanf(file, modeMark, &mode); err == nil {
		_, file, _ = strings.Cut(file, ">")
	}
	return change.FileEntry([]byte(file), fs.FileMode(mode)), file
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Write puts files in dir, and returns dir. A file that exists is written in place.
func Write(t T, dir string, files Files) string {
	t.Helper()
	for name, file := range files {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		entry, text := parse(file)
		if entry.Type == change.TypeLink {
			Must(t, os.Symlink(text, path))
			continue
		}
		Must(t, os.WriteFile(path, []byte(text), 0o600))
		Must(t, os.Chmod(path, entry.Mode))
	}
	return dir
}

// Read returns every regular file and link in dir, but for those in a .git.
func Read(t T, dir string) Files {
	t.Helper()
	files := Files{}
	Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		switch {
		case err != nil:
		case info.Name() == ".git" && info.IsDir():
			return filepath.SkipDir
		case info.Mode().Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(path)
			files[name] = Link(target)
		case info.Mode().IsRegular() && info.Name() != ".git":
			var text []byte
			text, err = os.ReadFile(path)
			files[name] = Mode(info.Mode().Perm(), string(text))
		}
		return err
	}))
	return files
}

// Expect ends the test unless dir holds exactly these files.
func Expect(t T, dir string, want Files) {
	t.Helper()
	if diff := cmp.Diff(Files{}.With(want), Read(t, dir)); diff != "" {
		t.Fatalf("files in %s (-want +got):\n%s", dir, diff)
	}
}

// With returns a copy of f with more laid over it.
func (f Files) With(more Files) Files {
	all := Files{}
	maps.Copy(all, f)
	maps.Copy(all, more)
	return all
}

// Change returns the change between two sets of files, and the contents of both.
func Change(t T, from, to Files) (change.Change, change.Fetch) {
	t.Helper()
	blobs := map[protocol.Hash][]byte{}
	side := func(files Files, path string) *change.Entry {
		file, ok := files[path]
		if !ok {
			return nil
		}
		entry, text := parse(file)
		blobs[entry.Hash] = []byte(text)
		return entry
	}
	var steps []change.File
	for path := range from.With(to) {
		steps = append(steps, change.File{Path: path, Before: side(from, path), After: side(to, path)})
	}
	c, err := change.New(steps...)
	Must(t, err)
	return c, func(hash protocol.Hash) ([]byte, error) {
		if blob, ok := blobs[hash]; ok {
			return blob, nil
		}
		return nil, fs.ErrNotExist
	}
}

func gitCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{
		"-c", "user.name=ci", "-c", "user.email=ci@example.com", "-c", "safe.directory=*", "-c", "gc.auto=0",
		"-c", "init.defaultBranch=main", "-c", "protocol.file.allow=always",
	}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0"}
	return cmd
}

// Git runs git in dir, with none of this machine's settings, and returns its output without the final newline.
func Git(t T, dir string, args ...string) string {
	t.Helper()
	var complaint strings.Builder
	cmd := gitCommand(dir, args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, &complaint)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Repo makes dir a repository whose one commit holds these files, ignored or not, and returns dir.
func Repo(t T, dir string, files Files) string {
	t.Helper()
	Write(t, dir, files)
	Git(t, dir, "init", "--template=")
	Git(t, dir, "add", "--force", ".")
	Git(t, dir, "commit", "--allow-empty", "-m", "first")
	return dir
}

// Main runs a package's tests with no git settings from this machine.
func Main(m interface{ Run() int }) {
	for name, value := range map[string]string{"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.DevNull, "XDG_CONFIG_HOME": os.DevNull} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}
