package cases

import (
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

func TestGitInAStage(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level harness.Option) { scripts(t, "git", level) })
}
