package cases

import (
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

func TestVerdicts(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level harness.Option) { scripts(t, "verdicts", level) })
}
