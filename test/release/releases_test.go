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
	{"9890f5f", "cases", "TestReview/user_edits_the_same_file_meanwhile",
		"a change to a file whose mode has moved is merged, and no longer stale"},
	{"9890f5f", "agents", "TestAFailureNamesVariablesThatARestartLost",
		"a task that has lost a variable waits for it, and no longer fails its check"},
	{"9890f5f", "agents", "TestAgents/a_folder_that_is_gone",
		"a task whose workspace is away waits for it, and no longer ends"},
	{"9890f5f", "cli", "TestScripts/bad_input",
		"its example of an unknown API is gemini, which is now known; the present script has another"},
	{"9890f5f", "run", "TestEveryExampleIsRunAndListed",
		"it wants each of the present examples in the release's own script; the present script runs the new one"},
	{"9890f5f", "proof", "TestSweep",
		"it alters every field, and has no excuse for a new one that is only a worker's reading; the present sweep has"},
	{"9890f5f", "faults", "TestEveryPointIsTested",
		"it wants each crash point of the present source in the release's own list; the present test has the new ones"},
}
