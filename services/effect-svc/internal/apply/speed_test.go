package apply_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/apply"
	. "github.com/tenon-runtime/tenon/test/treetest"
	"golang.org/x/sync/errgroup"
)

func BenchmarkOneFile(b *testing.B) {
	for name, workspaces := range map[string]int{"alone": 1, "in 64 workspaces at once": 64} {
		b.Run(name, func(b *testing.B) {
			dirs := make([]string, workspaces)
			for i := range dirs {
				dirs[i] = Write(b, b.TempDir(), Files{"a": "1"})
			}
			first, fetch := Change(b, Files{"a": "1"}, Files{"a": "2"})
			b.ResetTimer()
			var group errgroup.Group
			for i, dir := range dirs {
				group.Go(func() (err error) {
					for c, n := first, i; n < b.N && err == nil; c, n = c.Reverse(), n+workspaces {
						err = apply.Apply(dir, c, fetch)
					}
					return err
				})
			}
			Must(b, group.Wait())
		})
	}
}
