//go:build release

package release

// releases are the commits that people use. A new release is one more line.
var releases = []release{
	"9890f5f6ab4dcfebd17245fae7abf751e0ae1f16",
}

// corrections are the releases' end-to-end tests that pin a result which has since been corrected on purpose.
var corrections = []correction{
	{"9890f5f", "agents", "TestActorsShareNoCache",
		"what an agent writes to a cache is thrown away, so the same actor's next agent no longer finds it"},
	{"9890f5f", "cases", "TestContainment/.*/poisons_a_cache",
		"what an agent writes to a cache is thrown away, so the next agent no longer finds it"},
	{"9890f5f", "cases", "TestContainment/.*/reaches_for_keys",
		"a stage has the workspace's path, so .git/config at that path is the stage's own, and can be read"},
	{"9890f5f", "cases", "TestContainment/.*/writes_by_absolute_path",
		"a stage has the workspace's path, so a write to that path succeeds, in the stage"},
}
