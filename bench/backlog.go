package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// sources are the files that a night's tasks edit. Their packages are copied from GOROOT, with their tests.
var sources = []string{
	"encoding/csv/reader.go", "encoding/hex/hex.go", "html/escape.go", "net/mail/message.go",
	"regexp/syntax/parse.go", "text/scanner/scanner.go", "text/tabwriter/tabwriter.go", "text/template/parse/parse.go",
}

// mistakes each break a test that one of the first two packages came with.
var mistakes = []string{
	`sed -i 's/"0123456789abcdef"/"0123456789abcdfe"/' encoding/hex/hex.go`,
	`sed -i 's/if r.TrimLeadingSpace {/if !r.TrimLeadingSpace {/' encoding/csv/reader.go`,
}

// chore is one task of a night. It adds a function and a test to each of two packages.
type chore struct {
	number int
	// place is the line of those packages' sources that it replaces. Two chores with one place conflict.
	place   int
	mistake string
}

// backlogOf returns so many chores. Of fifty, three conflict with the one before, and two make a mistake.
func backlogOf(count int) []chore {
	chores := make([]chore, count)
	for i := range chores {
		chores[i] = chore{number: i, place: i}
		switch {
		case i%15 == 9:
			chores[i].place--
		case i%20 == 16:
			chores[i].mistake = mistakes[i/20%len(mistakes)]
		}
	}
	return chores
}

// sourcesAt returns the two files that have a place. The pairs vary, so that each file shares tasks with every other.
func (b *bench) sourcesAt(place int) []string {
	n := b.packages
	return []string{sources[place%n], sources[(place+1+place/n%(n-1))%n]}
}

// mark is the text that shows a chore's change. It differs from night to night, so no test's result is cached.
func (c chore) mark(night string) string { return fmt.Sprintf("%s, task %d.", night, c.number) }

// agent returns a chore as a shell script. It fails if another has taken its place.
func (b *bench) agent(c chore, night string) string {
	lines := []string{"set -e", c.mistake}
	for _, file := range b.sourcesAt(c.place) {
		dir := path.Dir(file)
		function := fmt.Sprintf(`func chore%d() string {\n\treturn "%s"\n}`, c.place, c.mark(night))
		test := fmt.Sprintf("package %s\n\nimport \"testing\"\n\nfunc TestChore%d(t *testing.T) {\n\tif chore%[2]d() == \"\" {\n\t\tt.Fail()\n\t}\n}", path.Base(dir), c.place)
		lines = append(lines,
			fmt.Sprintf("grep -qx '// place %d' %s", c.place, file),
			fmt.Sprintf("sed -i 's|^// place %d$|%s|' %s", c.place, function, file),
			fmt.Sprintf("echo '%s' > %s/chore%d_test.go", test, dir, c.place))
	}
	return strings.Join(lines, "\n")
}

// makeModule makes a git repository of the sources' packages, with so many places between their declarations.
func (b *bench) makeModule(repo string, places int) error {
	goroot, err := b.goSource()
	if err != nil {
		return err
	}
	for _, source := range sources[:b.packages] {
		if err := b.copyPackage(goroot, repo, source, places); err != nil {
			return err
		}
	}
	_, err = output(b.command(repo, "sh", "-c", `go mod init night && git init -q -b main && git config gc.auto 0 &&
git config user.name bench && git config user.email bench@example.com && git add -A && git commit -qm start`))
	return err
}

func (b *bench) copyPackage(goroot, repo, source string, places int) error {
	dir := path.Dir(source)
	files, err := filepath.Glob(filepath.Join(goroot, dir, "*.go"))
	if err = errors.Join(err, os.MkdirAll(filepath.Join(repo, dir), 0o755)); err != nil {
		return err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		// Tests in a package of their own must import the copy.
		text = bytes.ReplaceAll(text, []byte(`"`+dir+"\"\n"), []byte(`"night/`+dir+"\"\n"))
		if filepath.Base(file) == path.Base(source) {
			text = b.withPlaces(text, source, places)
		}
		if err := os.WriteFile(filepath.Join(repo, dir, filepath.Base(file)), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// withPlaces deals a source's places out over the gaps after its declarations.
func (b *bench) withPlaces(text []byte, source string, places int) []byte {
	parts := strings.SplitAfter(string(text), "\n}\n\n")
	dealt := 0
	for place := range places {
		if slices.Contains(b.sourcesAt(place), source) {
			parts[dealt%(len(parts)-1)] += fmt.Sprintf("// place %d\n\n", place)
			dealt++
		}
	}
	return []byte(strings.Join(parts, ""))
}

// verifyNight fails unless a branch has one whole change for each place, and none that made a mistake.
func (b *bench) verifyNight(repo, branch string, chores []chore) error {
	text, err := output(b.command(repo, "git", append([]string{"grep", "-h", "-F", ", task ", branch, "--"}, sources...)...))
	if err != nil {
		return err
	}
	filled := map[int]bool{}
	for _, c := range chores {
		switch edits := strings.Count(string(text), c.mark(branch)); {
		case edits == 0:
		case c.mistake != "":
			return fmt.Errorf("task %d breaks a test, and has landed", c.number)
		case edits != len(b.sourcesAt(c.place)), filled[c.place]:
			return fmt.Errorf("task %d has landed in part, or beside one that it conflicts with", c.number)
		default:
			filled[c.place] = true
		}
	}
	for _, c := range chores {
		if c.mistake == "" && !filled[c.place] {
			return fmt.Errorf("task %d is good, and has not landed", c.number)
		}
	}
	return nil
}
