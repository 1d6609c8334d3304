package stage

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/rules/pattern"
)

// Outputs are what setup steps have made for a stage.
type Outputs struct {
	// Patterns name all that the steps could have made. The workspace's own deps yield there.
	Patterns []string
	Made     []Dep
}

// Spare returns those of the workspace's deps that are neither in the place of an output nor around one.
func (o Outputs) Spare(deps []Dep) []Dep {
	return slices.DeleteFunc(slices.Clone(deps), func(dep Dep) bool {
		around := func(made Dep) bool { return strings.HasPrefix(made.Path, dep.Path+"/") }
		return pattern.AnyMatches(o.Patterns, dep.Path) || slices.ContainsFunc(o.Made, around)
	})
}
