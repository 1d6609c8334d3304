package cases

import (
	"maps"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestTheThirdWriteFailsAfterTwoHaveLanded(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Tags("crashpoints"), harness.Env("TENON_FAIL_AT=apply.rename:3"))
	dir := openShop(t, s, nil)
	args := []string{"run", "--json", "--check", "true", "--accept", "auto", "--", "sh", "-c", "echo right | tee src/coffee src/milk src/tea"}
	got := s.Tenon(dir, args...).Want(5).Result()
	if files := harness.ReadFiles(t, dir); got.Reason != protocol.ReasonApplyFailed || got.Landed || !maps.Equal(files, shop) {
		t.Errorf("%s: %s\nleft %v", got.Reason, got.Message, files)
	}
	s.Tenon(dir, args...).Want(0)
}
