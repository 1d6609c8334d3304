//go:build fulldisk

package faults

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/internal/harness"
	"github.com/tenon-runtime/tenon/shared/protocol"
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
	result, err := w.run(t.Context(), w.next(supplied))
	if harness.Must(t, err); result.Reason != protocol.ReasonApplyFailed {
		t.Errorf("the task is %s/%s", result.Status, result.Reason)
	}
	free()
	w.complete(t, supplied)
}

func TestAFullHomeLosesNothingThatWasAcknowledged(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	var s *harness.Stack
	t.Cleanup(func() { _ = syscall.Unmount(s.Home, syscall.MNT_DETACH) })
	s = harness.Start(t)
	s.Down()
	smallDisk(t, s.Home)
	s.Up()
	w := newSite(s, "w", 3)
	before := w.complete(t, supplied)

	free := fill(t, s.Home)
	during := w.next(supplied)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	go func() {
		select {
		case <-s.Exited():
			cancel()
		case <-ctx.Done():
		}
	}()
	began := time.Now()
	result, err := w.run(ctx, during)
	t.Logf("after %v on a full disk: %s %v\n%s", time.Since(began), result.Status, err, s.Log("up"))
	if result.Status == protocol.StatusCompleted {
		t.Fatal("a task completed on a full disk")
	}
	s.Crash()

	free()
	s.Up()
	w.wantRemembered(t, before)
	_, err = w.run(t.Context(), during)
	harness.Must(t, err)
	w.complete(t, supplied)
	wantEachOnce(t, s, w)
}
