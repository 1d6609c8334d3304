package run_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestTheReadmesFirstTask(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(harness.Root(t), "README.md"))
	harness.Must(t, err)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(readme), -1)
	s, dir := harness.Start(t), harness.TempDir(t)
	typed := func(line string) harness.Outcome {
		return s.Run(s.Command(dir, "/bin/sh", "-c", `tenon() { "$0" "$@"; }; `+line, harness.Binary(t, "cmd/tenon")))
	}
	task := regexp.MustCompile(`t-\w{8}`).FindString(typed(blocks[1][1]).Want(protocol.StatusWaiting.ExitCode()).Stdout)
	landed := false
	for line := range strings.Lines(blocks[2][1]) {
		typed(strings.ReplaceAll(line, "TASK", task)).Want(0)
		landed = strings.HasPrefix(line, "tenon accept") || landed && !strings.HasPrefix(line, "tenon undo")
		if files := harness.ReadFiles(t, dir); (len(files) > 0) != landed {
			t.Errorf("after %s the folder holds %v", line, files)
		}
	}
}

func TestEveryLinkInTheManualLeadsToAFile(t *testing.T) {
	root := harness.Root(t)
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	harness.Must(t, err)
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	harness.Must(t, err)
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(page)
		harness.Must(t, err)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s links to %s: %v", filepath.Base(page), link[1], err)
			}
		}
		if name := filepath.Base(page); name != "README.md" && !strings.Contains(string(readme), "(docs/"+name+")") {
			t.Errorf("the README does not list docs/%s", name)
		}
	}
}
