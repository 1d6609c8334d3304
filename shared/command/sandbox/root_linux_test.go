//go:build root

package sandbox

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

func TestSuiteAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Fatal("the root tag needs root")
	}
	const id = 54321
	home, err := os.MkdirTemp("", "user")
	must(t, err)
	defer func() { must(t, os.RemoveAll(home)) }()
	binary, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	must(t, os.WriteFile(home+"/suite", binary, 0o755))
	must(t, os.Chown(home, id, id))

	suite := exec.Command(home+"/suite", "-test.v", "-test.skip=AsOrdinaryUser|Toolchain")
	suite.Dir, suite.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, harness.RequireBothLevels + "=1"}
	suite.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}}
	out, err := suite.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
