package apply_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/apply"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

func land(t testing.TB, dir string, from, to Files) error {
	t.Helper()
	c, fetch := Change(t, from, to)
	return apply.Apply(dir, c, fetch)
}

func expectMoved(t *testing.T, err error, paths ...string) {
	t.Helper()
	if moved, ok := errors.AsType[*change.MovedError](err); !ok || !slices.Equal(moved.Paths, paths) {
		t.Fatalf("got %v, want %q moved", err, paths)
	}
}

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	Must(t, err)
	return info
}

func TestNothingIsWrittenOverTheUsersWork(t *testing.T) {
	outside := t.TempDir()
	users := Files{"a": "1", "edited": "x", "added": "x", "real/a": "1", "inner": Link("real"), "outer": Link(outside), "folder/a": "1", "folder/ignored": "x"}
	for moved, c := range map[string][2]Files{
		"edited":         {{"edited": "1"}, {"edited": "2"}},
		"added":          {nil, {"added": "2"}},
		"removed":        {{"removed": "1"}, nil},
		"inner/a":        {{"inner/a": "1"}, {"inner/a": "2"}},
		"outer/new":      {nil, {"outer/new": "2"}},
		"folder/ignored": {{"folder/a": "1"}, {"folder": "2"}},
	} {
		t.Run(moved, func(t *testing.T) {
			dir := Write(t, t.TempDir(), users)
			expectMoved(t, land(t, dir, c[0].With(Files{"a": "1"}), c[1].With(Files{"a": "2"})), moved)
			Expect(t, dir, users)
			Expect(t, outside, nil)
		})
	}
}

func TestAnEditDuringTheApplyIsKept(t *testing.T) {
	old := Files{"a": "1", "z": "1"}
	dir := Write(t, t.TempDir(), old)
	c, fetch := Change(t, old, Files{"a": "2", "new/b": "2", "z": "2"})
	expectMoved(t, apply.Apply(dir, c, func(hash protocol.Hash) ([]byte, error) {
		Write(t, dir, Files{"z": "x"})
		return fetch(hash)
	}), "z")
	Expect(t, dir, Files{"a": "1", "z": "x"})
	if _, err := os.Lstat(dir + "/new"); err == nil {
		t.Error("the new folder was left")
	}
}

func TestRefusalsTouchNothing(t *testing.T) {
	old := Files{"a": "1", "setuid": Mode(0o755, "1")}
	dir := Write(t, t.TempDir(), old)
	Must(t, os.Chmod(dir+"/setuid", 0o755|fs.ModeSetuid))
	c, _ := Change(t, old, old.With(Files{"a": "", "b": "2"}))
	for says, err := range map[string]error{
		"is in .git": land(t, dir, old, old.With(Files{"a": "2", "sub/.GIT/hooks/x": ""})),
		"setuid":     land(t, dir, old, Files{"a": "2"}),
		"is damaged": apply.Apply(dir, c, func(protocol.Hash) ([]byte, error) { return []byte("3"), nil }),
		"clean path": apply.Apply(dir, change.Change{{Path: "../x", After: c[0].After}}, nil),
	} {
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	Expect(t, dir, old)
}

func TestLongNamesAndLargeFiles(t *testing.T) {
	dir, long := t.TempDir(), strings.Repeat("n", change.MaxNameBytes)
	files := Files{long + "/" + long: strings.Repeat("\x00\xff\r\n", 2<<20)}
	Must(t, land(t, dir, nil, files))
	Expect(t, dir, files)
}

func TestUndoGivesFoldersTheirModesBack(t *testing.T) {
	files := Files{"plain/a": "", "private/a": "", "shared/a": ""}
	modes := map[string]fs.FileMode{"plain": 0o755, "private": 0o700, "shared": 0o777 | fs.ModeSticky}
	dir := Write(t, t.TempDir(), files)
	Must(t, os.Chmod(dir, 0o755))
	for name, mode := range modes {
		Must(t, os.Chmod(filepath.Join(dir, name), mode))
	}
	Must(t, land(t, dir, files, nil))
	if _, err := os.Lstat(dir + "/plain"); err == nil {
		t.Error("an emptied folder was left")
	}
	Must(t, land(t, dir, nil, files))
	for name, mode := range modes {
		if got := stat(t, filepath.Join(dir, name)).Mode(); got != mode|fs.ModeDir {
			t.Errorf("%s is %v", name, got)
		}
	}
}

func TestOwnersAndAttributesAreKept(t *testing.T) {
	dir := Write(t, t.TempDir(), Files{"a": "1"})
	file, folder := os.Geteuid(), os.Geteuid()
	if file == 0 {
		file, folder = 1234, 5678
		Must(t, errors.Join(os.Chown(dir+"/a", file, file), os.Chown(dir, folder, folder)))
	}
	attributes := unix.Setxattr(dir+"/a", "user.note", []byte("kept"), 0) == nil
	Must(t, land(t, dir, Files{"a": "1"}, Files{"a": "2", "new/b": "2", "l": Link("a")}))
	for name, want := range map[string]int{"a": file, "new": folder, "new/b": folder, "l": folder} {
		if got := stat(t, filepath.Join(dir, name)).Sys().(*syscall.Stat_t).Uid; int(got) != want {
			t.Errorf("%s belongs to %d, want %d", name, got, want)
		}
	}
	if !attributes {
		t.Log("this file system has no extended attributes")
	} else if size, err := unix.Getxattr(dir+"/a", "user.note", nil); size != len("kept") {
		t.Errorf("the attribute was lost: %v", err)
	}
}

func TestAnotherNameOfAFileKeepsTheOldContent(t *testing.T) {
	dir, outside := Write(t, t.TempDir(), Files{"a": "1"}), t.TempDir()
	Must(t, os.Link(dir+"/a", outside+"/a"))
	Must(t, land(t, dir, Files{"a": "1"}, Files{"a": Mode(0o755, "2")}))
	Expect(t, outside, Files{"a": "1"})
}
