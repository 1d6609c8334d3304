package treetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
)

// Editor makes random sets of files, and edits them as people do. It draws on few names, so that edits meet.
type Editor struct{ *rand.Rand }

var (
	someFolders = []string{"", "", "src/", "src/", "src/deep/", "doc/", "lib/"}
	someNames   = []string{"a.txt", "b.txt", "c.txt", "d.txt", "e.txt", "lib"}
)

func pick[T any](e Editor, all []T) T { return all[e.IntN(len(all))] }

func (e Editor) line() string { return fmt.Sprintf("%x %x\n", e.Uint32(), e.Uint64()) }

func (e Editor) text() string {
	var text strings.Builder
	for range 15 + e.IntN(25) {
		text.WriteString(e.line())
	}
	return text.String()
}

// Start returns a few files.
func (e Editor) Start() Files {
	files := Files{}
	for len(files) < 6 {
		files.add(pick(e, someFolders)+pick(e, someNames), e.text())
	}
	return files
}

// add puts a file where nothing is in its way, and reports whether it could.
func (f Files) add(name, file string) bool {
	for other := range f {
		if strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/") {
			return false
		}
	}
	f[name] = file
	return true
}

func (f Files) rename(from, to string) {
	if f.add(to, f[from]) {
		delete(f, from)
	}
}

// Edit returns other files than base, after at least this many edits.
func (e Editor) Edit(base Files, edits int) Files {
	files := base.With(nil)
	for ; edits > 0 || maps.Equal(files, base); edits-- {
		e.editOnce(files)
	}
	return files
}

func (e Editor) editOnce(files Files) {
	names := slices.Sorted(maps.Keys(files))
	name, fresh := pick(e, names), pick(e, someFolders)+pick(e, someNames)
	entry, text := parse(files[name])
	isLink := strings.HasPrefix(files[name], linkMark)
	switch roll := e.IntN(40); {
	case roll < 20 && !isLink:
		lines := strings.SplitAfter(text, "\n")
		at := e.IntN(len(lines))
		lines = slices.Replace(lines, at, min(at+e.IntN(3), len(lines)), pick(e, []string{e.line(), e.line(), "a common line\n", ""}))
		files[name] = Mode(entry.Mode, strings.Join(lines, ""))
	case roll < 25:
		files.add(fresh, pick(e, []string{e.text(), e.text(), "a common file\n", ""}))
	case roll < 27 && len(files) > 1:
		delete(files, name)
	case roll < 30:
		files.rename(name, fresh)
	case roll < 33:
		files.rename(name, name+".old")
	case roll < 36:
		folder, to := path.Dir(name)+"/", pick(e, []string{"new/", "lib/", "src/more/"})
		for _, name := range names {
			if below, inside := strings.CutPrefix(name, folder); inside {
				files.rename(name, to+below)
			}
		}
	case roll < 38 && !isLink:
		files[name] = Mode(entry.Mode^0o111, text)
	case roll < 39:
		files[name] = Link(pick(e, someNames))
	case !isLink:
		files[name] = Mode(entry.Mode, "\x00"+text)
	}
}

// Offers makes dir a repository that has base checked out, and a branch on top of that for each offer. It returns those.
func Offers(t T, dir string, base Files, offers ...Files) (branches []string) {
	t.Helper()
	Git(t, dir, "init", "--template=")
	var stream strings.Builder
	for i, files := range append([]Files{base}, offers...) {
		fmt.Fprintf(&stream, "commit refs/heads/offer%d\ncommitter ci <ci@example.com> 0 +0000\ndata 5\noffer\n", i)
		if i > 0 {
			stream.WriteString("from refs/heads/offer0\ndeleteall\n")
			branches = append(branches, fmt.Sprint("offer", i))
		}
		for name, file := range files {
			entry, text := parse(file)
			mode := fmt.Sprintf("100%o", uint32(entry.Mode))
			if strings.HasPrefix(file, linkMark) {
				mode = "120000"
			}
			fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", mode, name, len(text), text)
		}
	}
	load := gitCommand(dir, "fast-import", "--quiet")
	load.Stdin = strings.NewReader(stream.String())
	if out, err := load.CombinedOutput(); err != nil {
		t.Fatalf("git fast-import: %v\n%s", err, out)
	}
	Git(t, dir, "checkout", "--detach", "offer0")
	return branches
}

// CherryPick has git take commits in turn. It returns which it took without a conflict, and the files that it ended with.
func CherryPick(t T, dir string, commits ...string) (took []bool, end Files) {
	t.Helper()
	for _, commit := range commits {
		out, err := gitCommand(dir, "cherry-pick", "--keep-redundant-commits", commit).CombinedOutput()
		if err != nil && !strings.Contains(string(out), "CONFLICT") {
			t.Fatalf("git cherry-pick: %v\n%s", err, out)
		}
		if err != nil {
			Git(t, dir, "reset", "--hard")
		}
		took = append(took, err == nil)
	}
	return took, AsGitSees(Read(t, dir))
}

// AsGitSees gives each file one of git's two modes, whatever the umask was.
func AsGitSees(files Files) Files {
	for name, file := range files {
		if entry, text := parse(file); !strings.HasPrefix(file, linkMark) {
			files[name] = Mode(0o644|0o111*(entry.Mode>>6&1), text)
		}
	}
	return files
}
