package stage_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/workspace/stage"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

func withDeps(t *testing.T) *tree.Snapshot {
	t.Helper()
	dir := Repo(t, t.TempDir(), Files{".gitignore": "node_modules/\n.env\nout\n", "web/a.js": ""})
	return scan(t, Write(t, dir, Files{
		"node_modules/x/i.js": "x", "web/node_modules/y/i.js": "y", ".env": "secret", ".venv/.gitignore": "*\n", ".venv/bin/python": "", "out": Link(t.TempDir()),
	}))
}

func TestDepsResolveToIgnoredPathsOnly(t *testing.T) {
	state := withDeps(t)
	for patterns, want := range map[string]string{
		"node_modules/":               "node_modules",
		"./node_modules/**":           "node_modules",
		"**/node_modules":             "node_modules web/node_modules",
		"node_modules/x":              "node_modules/x",
		"node_modules/x node_modules": "node_modules",
		"web":                         "web/node_modules",
		".venv .env":                  ".env .venv",
		"absent web/a.js":             "",
	} {
		deps, err := stage.ResolveDeps(state, strings.Fields(patterns))
		var got []string
		for _, dep := range deps {
			got = append(got, dep.Path)
		}
		if err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %q, %v", patterns, got, err)
		}
	}
	for _, pattern := range []string{"../x", "/etc", ".git", "out", "out/inner", "["} {
		if _, err := stage.ResolveDeps(state, []string{pattern}); !errors.As(err, new(*stage.DepError)) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}

func TestDepsAreInNoChangeAndNoLaterStage(t *testing.T) {
	state, pool := withDeps(t), newPool(t, stage.DefaultMaxBytes)
	st := acquire(t, pool, stage.Request{Base: state, Deps: []string{"**/node_modules", ".env", ".venv"}})
	for _, dep := range st.Deps {
		Must(t, os.Symlink(dep.Host, filepath.Join(st.Dir, dep.Path))) // as a sandbox that cannot mount does
	}
	expectChanged(t, st)
	if got := Git(t, st.Dir, "status", "--short"); got != "" || len(st.Deps) != 4 {
		t.Errorf("with the deps %v, the status is %q", st.Deps, got)
	}
	Must(t, st.Release())
	if st := acquire(t, pool, stage.Request{Base: state}); exists(st.Dir+"/node_modules") || !exists(state.Dir()+"/node_modules/x/i.js") {
		t.Error("the deps should be in the workspace alone")
	}
}
