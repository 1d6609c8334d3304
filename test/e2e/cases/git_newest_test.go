//go:build projects

package cases

import (
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// These need git 2.54 or later, and git-lfs.
func TestNewestGit(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level harness.Option) { scripts(t, "newest_git", level) })
}
