package gitrepo_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

func TestMain(m *testing.M) { Main(m) }

func open(t *testing.T, dir string) (gitrepo.Repo, gitrepo.Config) {
	t.Helper()
	repo, _ := gitrepo.At(dir)
	config, err := repo.Config(t.Context())
	Must(t, err)
	return repo, config
}

func TestGitWritesOnlyWhereItReadsNoneOfTheUsersSettings(t *testing.T) {
	dir, home := Repo(t, t.TempDir(), Files{"a": "1"}), Write(t, t.TempDir(), Files{"config": "[future]\nprogram = theirs\n"})
	t.Setenv("GIT_CONFIG_GLOBAL", home+"/config")
	t.Setenv("GIT_CONFIG_SYSTEM", home+"/config")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "0")
	Git(t, dir, "config", "hook.lint.command", "theirs")
	repo, config := open(t, dir)
	write := []string{"update-ref", "refs/heads/new", Git(t, dir, "rev-parse", "HEAD")}
	if _, err := repo.Run(t.Context(), nil, write...); err == nil {
		t.Error("git wrote under the user's settings")
	}

	proxy, err := repo.Proxy(home, home+"/git", config, nil)
	Must(t, err)
	if settings, err := proxy.Line(t.Context(), nil, "config", "--list"); err != nil || strings.Contains(settings, "theirs") {
		t.Errorf("the proxy has the settings %s, %v", settings, err)
	}
	_, err = proxy.Run(t.Context(), nil, write...)
	Must(t, err)
	Git(t, dir, "rev-parse", "--verify", "new")
}

func TestSettingsStayText(t *testing.T) {
	want := gitrepo.Settings{{Name: `filter.a"] b\.c.clean`, Value: " x \"; # \\\n[core]\n\tpager = y\t"}, {Name: "core.eol", Value: ""}}
	dir := t.TempDir()
	repo, err := gitrepo.NewPrivate(dir, dir, want, nil)
	Must(t, err)
	config, err := repo.Config(t.Context())
	Must(t, err)
	if got := config.Settings[:len(want)]; !slices.Equal(got, want) || config.Values["core.pager"] != "" {
		t.Errorf("git read %q", config.Settings)
	}
}

func TestPathsInSettings(t *testing.T) {
	dir, home := Repo(t, t.TempDir(), nil), Write(t, t.TempDir(), Files{"there": ""})
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	for value, want := range map[string]string{
		"~/absent":            home + "/absent",
		"ignores":             dir + "/ignores",
		":(optional)~/there":  home + "/there",
		":(optional)~/absent": home + "/.config/git/ignore",
		"%(prefix)/ignores":   Git(t, dir, "config", "--type=path", "--default=%(prefix)/ignores", "no.such"),
	} {
		Git(t, dir, "config", "core.excludesFile", value)
		if _, config := open(t, dir); config.ExcludesFile != want {
			t.Errorf("%s is %s, want %s", value, config.ExcludesFile, want)
		}
	}
}

func TestAnIndexSurvivesARoundTrip(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		dir := t.TempDir()
		Git(t, dir, "init", "--object-format="+format)
		Repo(t, dir, Files{"assumed": "1", "skipped": "1", "run": Mode(0o755, "1"), "link": Link("run"), " odd\n  size: 9\t\xff": "", "both": "1"})
		Git(t, dir, "switch", "-c", "other")
		Git(t, Write(t, dir, Files{"both": "2"}), "commit", "-am", "theirs")
		Git(t, dir, "switch", "main")
		Git(t, Write(t, dir, Files{"both": "3"}), "commit", "-am", "ours")
		Git(t, dir, "read-tree", "-m", "main~", "main", "other")
		Git(t, Write(t, dir, Files{"intended": "1"}), "add", "--intent-to-add", "intended")
		Git(t, dir, "update-index", "--assume-unchanged", "assumed")
		Git(t, dir, "update-index", "--skip-worktree", "skipped")
		Git(t, dir, "update-index", "--index-version=4", "--split-index")
		describe := func() string {
			return Git(t, dir, "ls-files", "--stage", "-v") + Git(t, dir, "status", "--porcelain=2")
		}
		want := describe()

		repo, config := open(t, dir)
		index, err := repo.Index(t.Context(), "")
		Must(t, err)
		data, err := gitrepo.EncodeIndex(index.Entries, config)
		Must(t, err)
		Must(t, os.WriteFile(filepath.Join(repo.GitDir, "index"), data, 0o644))
		if got := describe(); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", format, got, want)
		}
		Git(t, dir, "fsck")
	}
}

// Git judges the same files twice: from the top with each pattern, and from a/b with the rewritten one.
func TestPatternsMeanTheSameFromBelow(t *testing.T) {
	files := Files{"x": "", "x y": "", "b/x": "", "c/x": "", "c/d/x": "", "c/y.go": "", "a/b/x": "", "#x": ""}
	top, below := Repo(t, t.TempDir(), nil), Repo(t, t.TempDir(), nil)
	Write(t, top+"/a/b", files)
	Write(t, below, files)
	for _, pattern := range []string{
		"x", "/x", "c/", "c/ ", "a/b/x", "/a/b/c/", "a/*/c/*.go", "a/c/x", "**/x", "**/b/x", "a/**", "a/**/x", "a/**/**/d", "**/c/**",
		"[a-c]/?/x", "{a,z}/b/x", `a/b/x\ y`, `"a/b/x y"`, "#x", "a/b/#x", "x\r\n!a/b/c/x", "\uFEFFa/b/x",
	} {
		Write(t, top, Files{".gitignore": pattern})
		Write(t, below, Files{".git/info/exclude": string(gitrepo.IgnoresBelow([]byte(pattern), "a/b/"))})
		list := []string{"ls-files", "--others", "--exclude-standard"}
		if got, want := Git(t, below, list...), Git(t, top+"/a/b", list...); got != want {
			t.Errorf("ignoring %q leaves %q, want %q", pattern, got, want)
		}

		line := "[attr]both text eol=lf\n" + strings.TrimPrefix(pattern, "\uFEFF") + " both"
		Write(t, top, Files{".gitattributes": line})
		Write(t, below, Files{".git/info/attributes": string(gitrepo.AttributesBelow([]byte(line), "a/b/"))})
		list = []string{"ls-files", "--others", "--eol"}
		if got, want := Git(t, below, list...), Git(t, top+"/a/b", list...); got != want {
			t.Errorf("the attributes %q give\n%s\nwant\n%s", line, got, want)
		}
	}
}
