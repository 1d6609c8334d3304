//go:build fulldisk

package faults

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// inOwnMounts runs the test again in namespaces of its own, where it may mount, and reports whether this is that run.
func inOwnMounts(t *testing.T) bool {
	const variable = "FAULTS_OWN_MOUNTS"
	if os.Getenv(variable) != "" {
		return true
	}
	again := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), variable+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := again.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatalf("this test needs user namespaces, and must pass in them: %v", err)
	}
	return false
}

// smallDisk moves a folder's contents to a file system of its own.
func smallDisk(t *testing.T, dir string) {
	kept := harness.TempDir(t)
	harness.Must(t, exec.Command("cp", "-a", dir+"/.", kept).Run())
	harness.Must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=64m,mode=700"))
	harness.Must(t, exec.Command("cp", "-a", kept+"/.", dir).Run())
}

// fill takes all the room that is left, until free is called.
func fill(t *testing.T, dir string) (free func()) {
	file, err := os.Create(filepath.Join(dir, "filler"))
	harness.Must(t, err)
	harness.Must(t, os.Remove(file.Name()))
	for err == nil {
		_, err = file.Write(make([]byte, 1<<20))
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	return func() { harness.Must(t, file.Close()) }
}

func TestAFullWorkspaceIsLeftAsItWas(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	s := harness.Start(t)
	w := newSite(s, "w", 3)
	smallDisk(t, w.dir)
	defer func() { harness.Must(t, syscall.Unmount(w.dir, syscall.MNT_DETACH)) }()
	free := fill(t, w.dir)
	j := w.next(supplied)
	harness.Must(t, w.submit(t.Context(), j))
	result, err := w.settle(t.Context(), j)
	harness.Must(t, err)
	now, err := readTree(w.dir)
	if harness.Must(t, err); result.Reason != protocol.ReasonWorkspaceUnavailable || !maps.Equal(now, w.files) {
		t.Errorf("the task is %s/%s, and the workspace holds %.60q", result.Status, result.Reason, now)
	}
	free()
	harness.Eventually(t, "the task lands by itself", func() bool {
		result, err = w.client.Get(t.Context(), result.Task)
		return err == nil && result.Status == protocol.StatusCompleted
	})
	harness.Must(t, w.judge(t.Context(), j, result))
	w.complete(t, supplied)
}

func TestAFullHomeStopsTenonAndLosesNothing(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	s := harness.Start(t, harness.NoAudit()) // It is audited below, while its disk is there.
	s.Down()
	smallDisk(t, s.Home)
	defer func() { harness.Must(t, syscall.Unmount(s.Home, syscall.MNT_DETACH)) }()
	s.Up()
	w := newSite(s, "w", 3)
	before := w.complete(t, supplied)

	for _, k := range []kind{supplied, live} { // The one writes a blob first, and the other a commit.
		s.Down() // so that no checkpoint is due, whose failure would stop it sooner
		s.Up()
		free, during, logged := fill(t, s.Home), w.next(k), len(s.Log("up"))
		ctx, cancel := context.WithCancel(t.Context())
		exited := s.Exited()
		go func() {
			<-exited
			cancel()
		}()
		if _, err := w.run(ctx, during); err == nil || ctx.Err() == nil {
			t.Fatalf("Tenon did not stop on a full disk: %v", err)
		}
		said := strings.TrimSpace(s.Log("up")[logged:])
		if last := said[strings.LastIndexByte(said, '\n')+1:]; !strings.Contains(last, "space") {
			t.Errorf("its last words are %s", last)
		}

		free()
		s.Up()
		w.wantRemembered(t, before)
		_, err := w.run(t.Context(), during)
		harness.Must(t, err)
	}
	wantEachOnce(t, s, w)
	export := filepath.Join(harness.TempDir(t), "export")
	s.Tenon("", "export", export).Want(0)
	s.Tenon("", "audit", export).Want(0)
	s.Down()
}
