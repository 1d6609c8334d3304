package merge

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The first round holds none of the rare cases that git 2.39 and 2.56 decide differently. More rounds need 2.39.
var rounds = flag.Int("rounds", 1, "batches of random cases to compare with git")

type files map[string]string

type repo struct {
	t   *testing.T
	dir string
}

func newRepo(t *testing.T) repo {
	r := repo{t, t.TempDir()}
	r.git("", "init", "--quiet", "--bare", "--template=")
	return r
}

func (r repo) git(input string, args ...string) string {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = r.dir, strings.NewReader(input), &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir + "/none", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1"}
	out, err := cmd.Output()
	if conflicts := args[0] == "merge-tree" && cmd.ProcessState.ExitCode() == 1; err != nil && !conflicts {
		r.t.Fatalf("git %s: %v: %s", args, err, &stderr)
	}
	return string(out)
}

// read returns the content of each object.
func (r repo) read(objects []string) (texts []string) {
	out := r.git(strings.Join(objects, "\n")+"\n", "cat-file", "--batch")
	for range objects {
		header, rest, _ := strings.Cut(out, "\n")
		size, err := strconv.Atoi(header[strings.LastIndex(header, " ")+1:])
		if err != nil {
			r.t.Fatal(header)
		}
		texts, out = append(texts, rest[:size]), rest[size+1:]
	}
	return texts
}

// gitMerge returns what git makes of three trees, and the paths that conflict.
// The branches are named so that its markers are ours.
func gitMerge(t *testing.T, base, ours, theirs files) (merged files, conflicts map[string]bool) {
	r := newRepo(t)
	var stream strings.Builder
	for i, tree := range []files{base, ours, theirs} {
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter t <t@example.com> 0 +0000\ndata 0\n", []string{"base", "workspace", "change"}[i])
		if i > 0 {
			stream.WriteString("from refs/heads/base\ndeleteall\n")
		}
		for path, text := range tree {
			fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", path, len(text), text)
		}
	}
	r.git(stream.String(), "fast-import", "--quiet", "--depth=0")
	out := strings.Fields(r.git("", "merge-tree", "--write-tree", "--name-only", "--no-messages", "workspace", "change"))
	merged, conflicts = files{}, map[string]bool{}
	for _, path := range out[1:] {
		conflicts[path] = true
	}
	paths := strings.Fields(r.git("", "ls-tree", "-r", "--name-only", out[0]))
	for i, text := range r.read(strings.Fields(r.git("", "ls-tree", "-r", "--object-only", out[0]))) {
		merged[paths[i]] = text
	}
	return merged, conflicts
}

type triple struct{ base, ours, theirs string }

func (c triple) merge() (Result, error) {
	return Lines([]byte(c.base), []byte(c.ours), []byte(c.theirs))
}

func (c triple) verify(merged string, edits []Edit) error {
	return Verify([]byte(c.base), []byte(c.ours), []byte(c.theirs), []byte(merged), edits)
}

// compareWithGit demands git's verdict and git's bytes, markers included, and returns how many merges were clean.
func compareWithGit(t *testing.T, cases []triple) (clean int) {
	base, ours, theirs := files{}, files{}, files{}
	for i, c := range cases {
		name := strconv.Itoa(i)
		base[name], ours[name], theirs[name] = c.base, c.ours, c.theirs
	}
	merged, conflicts := gitMerge(t, base, ours, theirs)
	sameMarkers := strings.HasPrefix(newRepo(t).git("", "version"), "git version 2.39.")
	if !sameMarkers {
		t.Log("not git 2.39, so the text of conflicts is not compared")
	}
	for i, c := range cases {
		want, wantClean := merged[strconv.Itoa(i)], !conflicts[strconv.Itoa(i)]
		got, err := c.merge()
		gotClean := len(got.Conflicts) == 0
		switch {
		case err != nil:
			t.Errorf("case %d: %v", i, err)
		case gotClean != wantClean:
			t.Errorf("case %d: clean is %v, and in git %v: %.300q", i, gotClean, wantClean, c)
		case string(got.Text) != want && (gotClean || sameMarkers):
			t.Errorf("case %d: other bytes than git's (clean is %v): %.300q", i, gotClean, c)
		case gotClean:
			clean++
			if err := c.verify(want, got.Edits); err != nil {
				t.Errorf("case %d: %v: %.300q", i, err, c)
			}
		}
	}
	return clean
}

// A style is a kind of random text.
type style struct {
	name         string
	cases, lines int
	kinds        int // of repeated lines
	unique       int // per cent of the lines
	edits, width int // the most edits of one side, and the most lines in one
}

var styles = []style{
	{"tiny", 500, 8, 3, 10, 2, 2},
	{"code", 500, 80, 8, 50, 4, 4},
	{"repetitive", 300, 60, 3, 5, 3, 3},
	{"no rare line", 60, 900, 4, 0, 8, 5},
	{"rewritten blocks", 40, 1500, 2, 0, 4, 120},
	{"past the search's reach", 6, 5000, 12, 0, 900, 4},
}

var repeated = []string{"}", "", "\treturn nil", "\t}", "\tif err != nil {", "\t\treturn err", "caf\xe9", "a\rb", "//", ")", "else", " "}

type writer struct {
	*rand.Rand
	style
	ending string
}

func (w writer) newLines(n, unique int) (lines []string) {
	for range n {
		line := repeated[w.IntN(w.kinds)]
		if w.IntN(100) < unique {
			line = fmt.Sprintf("\tx%d := f()", w.IntN(1e6))
		}
		lines = append(lines, line+w.ending)
	}
	return lines
}

// edit makes one edit near a line: it replaces, copies or moves a few.
func (w writer) edit(lines []string, near int) []string {
	at := min(near, len(lines))
	end := min(at+w.IntN(w.width+1), len(lines))
	block, lines := slices.Clone(lines[at:end]), slices.Clone(lines)
	switch w.IntN(8) {
	case 0:
		return slices.Insert(lines, at, block...)
	case 1:
		lines = slices.Delete(lines, at, end)
		return slices.Insert(lines, w.IntN(len(lines)+1), block...)
	case 2, 3:
		return slices.Replace(lines, at, end, w.newLines(w.IntN(w.width+1), 85)...)
	}
	return slices.Replace(lines, at, end, w.newLines(w.IntN(w.width+1), w.unique)...)
}

func (w writer) edited(lines []string) []string {
	for range 1 + w.IntN(w.edits) {
		lines = w.edit(lines, w.IntN(len(lines)+1))
	}
	return lines
}

func randomTriple(r *rand.Rand, s style) triple {
	w := writer{r, s, []string{"\n", "\n", "\r\n"}[r.IntN(3)]}
	base := w.newLines(r.IntN(s.lines+1), s.unique)
	ours, theirs := base, base
	switch near := r.IntN(len(base) + 1); r.IntN(6) {
	case 0, 1: // the same edits on both sides
		ours = w.edited(base)
		theirs = ours
	case 2: // edits that touch, or nearly
		ours, theirs = w.edit(base, near), w.edit(base, near+r.IntN(4))
	case 3:
		w.ending = "\n"
	}
	open := r.IntN(5) == 0
	join := func(lines []string) string {
		if flipped := r.IntN(15) == 0; open != flipped {
			return strings.TrimSuffix(strings.Join(lines, ""), w.ending)
		}
		return strings.Join(lines, "")
	}
	return triple{join(base), join(w.edited(ours)), join(w.edited(theirs))}
}

func TestLinesAgreesWithGit(t *testing.T) {
	for _, s := range styles {
		t.Run(s.name, func(t *testing.T) {
			all, clean := 0, 0
			for round := range *rounds {
				r := rand.New(rand.NewPCG(1, uint64(round)))
				var cases []triple
				for range s.cases {
					cases = append(cases, randomTriple(r, s))
				}
				all += len(cases)
				clean += compareWithGit(t, cases)
			}
			t.Logf("%d merges, %d clean", all, clean)
		})
	}
}

func asFiles(tree files) (list []File) {
	for path, text := range tree {
		hash := sha256.Sum256([]byte(text))
		list = append(list, File{Path: path, Hash: string(hash[:]), Size: int64(len(text)), Text: func() ([]byte, error) { return []byte(text), nil }})
	}
	return list
}

// randomMoves returns families of like files, before and after they were moved and edited.
func randomMoves(r *rand.Rand) (removed, added files) {
	removed, added = files{}, files{}
	for family := range 120 {
		w := writer{r, style{kinds: 8, unique: 80, edits: 4, width: 5}, []string{"\n", "\r\n", strings.Repeat("long", 20) + "\n", "\x01\r\n"}[r.IntN(4)]}
		first := w.newLines(r.IntN(25), w.unique)
		for i, tree := range []files{removed, added} {
			for range 1 + r.IntN(6) {
				lines := first
				if r.IntN(6) > 0 {
					lines = w.edited(first)
				}
				tree[fmt.Sprintf("%s%d/f%d-%d", []string{"old", "new"}[i], r.IntN(3), family, r.IntN(5))] = strings.Join(lines, "")
			}
		}
	}
	return removed, added
}

// One side moves files. The other writes each one's old path into it, which shows where git took it.
func TestRenamesAgreesWithGit(t *testing.T) {
	const tag = "\nwas at "
	pairs := 0
	for round := range *rounds * 2 {
		r := rand.New(rand.NewPCG(2, uint64(round)))
		removed, added := randomMoves(r)
		base, ours, theirs := maps.Clone(removed), maps.Clone(added), maps.Clone(removed)
		for _, folder := range []string{"old0", "old1", "old2", "new0", "new1", "new2"} {
			// A folder that stays, and that both sides touch, is read by git in path order.
			base[folder+"/stays"], ours[folder+"/stays"], theirs[folder+"/stays"] = "", "", "touched\n"
		}
		list := asFiles(removed)
		slices.SortFunc(list, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
		for i, f := range list {
			list[i].Untouched = r.IntN(4) == 0
			if !list[i].Untouched {
				theirs[f.Path] += tag + f.Path + "\n"
			}
		}
		got, err := Renames(list, asFiles(added))
		if err != nil {
			t.Fatal(err)
		}
		merged, _ := gitMerge(t, base, ours, theirs)
		want := map[string]string{}
		for path := range added {
			if _, rest, found := strings.Cut(merged[path], tag); found {
				want[strings.Fields(rest)[0]] = path
			}
		}
		for _, f := range list {
			if !f.Untouched && got[f.Path] != want[f.Path] {
				t.Errorf("round %d: %s went to %q, and in git to %q", round, f.Path, got[f.Path], want[f.Path])
			}
		}
		pairs += len(want)
	}
	t.Logf("%d renames", pairs)
	if pairs == 0 {
		t.Error("git found no rename")
	}
}
