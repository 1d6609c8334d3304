package houserules

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// platforms are the build tags that Go itself sets.
var platforms = []string{"linux", "darwin", "unix", "amd64", "arm64"}

// A suite is a line of a CI script that runs go test with a build tag.
type suite struct {
	tag, run, skip string
	packages       []string
}

func (s suite) runs(tag, pkg, test string) bool {
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(test) }
	skipped := s.skip != "" && matches(s.skip)
	return s.tag == tag && slices.Contains(s.packages, "./"+pkg) && matches(s.run) && !skipped
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(root, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func suitesOfCI(t *testing.T) (suites []suite) {
	scripts := readFile(t, ".ci/run") + readFile(t, ".ci/release")
	for _, line := range regexp.MustCompile(`(?m)^ *step go test -tags .*`).FindAllString(scripts, -1) {
		words := strings.Fields(line)
		value := func(flag string) string {
			if i := slices.Index(words, flag); i >= 0 {
				return strings.Trim(words[i+1], "'")
			}
			return ""
		}
		suites = append(suites, suite{tag: value("-tags"), run: value("-run"), skip: value("-skip"), packages: words})
	}
	return suites
}

// ownTags returns the tags of this project that a file is built with.
func ownTags(source []byte) (tags []string) {
	line := regexp.MustCompile(`(?m)^//go:build (.*)`).FindSubmatch(source)
	if line == nil {
		return nil
	}
	for _, tag := range regexp.MustCompile(`!?\w+`).FindAllString(string(line[1]), -1) {
		if tag[0] != '!' && !slices.Contains(platforms, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

func TestCIRunsEveryTagAndEveryTestBehindOne(t *testing.T) {
	suites := suitesOfCI(t)
	testName := regexp.MustCompile(`(?m)^func (Test\w*)\(\w+ \*testing\.T\)`)
	eachSource(t, func(name string, source []byte) {
		for _, tag := range ownTags(source) {
			if !slices.ContainsFunc(suites, func(s suite) bool { return s.tag == tag }) {
				t.Errorf("nothing runs the tag %s of %s; add it to .ci/run or .ci/release", tag, name)
				continue
			}
			for _, test := range testName.FindAllStringSubmatch(string(source), -1) {
				if !slices.ContainsFunc(suites, func(s suite) bool { return s.runs(tag, path.Dir(name), test[1]) }) {
					t.Errorf("nothing runs %s of %s; widen the line for the tag %s in .ci/run or .ci/release", test[1], name, tag)
				}
			}
		}
	})
}

func TestTheLinterSeesEveryTag(t *testing.T) {
	line := regexp.MustCompile(`build-tags: .*`).FindString(readFile(t, ".golangci.yml"))
	linted := regexp.MustCompile(`\w+`).FindAllString(line, -1)
	eachSource(t, func(name string, source []byte) {
		for _, tag := range ownTags(source) {
			if !slices.Contains(linted, tag) {
				t.Errorf("the linter does not see %s; add %s to build-tags in .golangci.yml", name, tag)
			}
		}
	})
}
