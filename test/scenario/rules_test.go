//go:build guards

package scenario_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// unreachable lists, by their words, the refusals that no scenario can come to, and why not.
var unreachable = map[string]string{
	"%s is not a decision":               "the list of kinds that a service may write refuses it first",
	"%s is not an observation":           "the list of kinds that a service may write refuses it first",
	"an event has no data":               "decoding an answer gives each event its data",
	"the request cannot be read: %v":     "the ledger encodes each request itself",
	"acceptance-svc cannot read this %s": "the ledger encodes each request itself",
	"authority-svc does not answer %s":   "the ledger hands it no other verb",
	"directives":                         "the limit of 100,000 takes too long to reach",
}

// Each rule is cut in turn, and a scenario must fail without it. With -v the test names that scenario.
func TestEachRuleIsHeldByAScenario(t *testing.T) {
	rules, binary := buildWithCuts(t)
	users := scenariosByRule(t, binary, rules)
	if len(rules) == 0 {
		t.Fatal("no rule was found")
	}
	for words := range unreachable {
		if !slices.ContainsFunc(rules, func(r rule) bool { return r.what == strconv.Quote(words) }) {
			t.Errorf("no refusal has the words %q any more; take them off the list of those that cannot be reached", words)
		}
	}
	for i, r := range rules {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			if why, listed := unreachable[strings.Trim(r.what, `"`)]; listed {
				t.Logf("%s\n\tcannot be reached: %s", r, why)
				return
			}
			for _, name := range users[i] {
				out, failed := play(t, binary, strconv.Itoa(i), name)
				// Without some rules the ledger goes round for ever.
				broken := strings.Contains(out, "--- FAIL: "+name) || strings.Contains(out, "test timed out")
				if failed && broken && r.isNamedIn(scenarioText(t, name)) {
					t.Logf("%s\n\tis held by %s", r, strings.TrimPrefix(name, "TestScenarios/"))
					return
				}
			}
			if r.isPart() {
				t.Logf("%s\n\tis a part that no scenario needs", r)
				return
			}
			t.Errorf("%s\n\tcan be cut, and no scenario that names it fails (it has an effect in %d); write one that shows it", r, len(users[i]))
		})
	}
}

// isNamedIn reports whether a scenario shows the words of a refusal. Any scenario can name a rule that has no words.
func (r rule) isNamedIn(scenario string) bool {
	message, err := strconv.Unquote(r.what)
	if err != nil {
		return true
	}
	pieces := regexp.MustCompile(`%[\[\]\d.]*[a-z]`).Split(message, -1)
	return strings.Contains(scenario, slices.MaxFunc(pieces, func(a, b string) int { return len(a) - len(b) }))
}

// scenarioText returns the file of the test TestScenarios/CORE/NAME.
func scenarioText(t *testing.T, test string) string {
	coreName, name, _ := strings.Cut(strings.TrimPrefix(test, "TestScenarios/"), "/")
	for _, c := range cores {
		for _, dir := range []string{"", "limits"} {
			if text, err := os.ReadFile(filepath.Join(root, c.scenarios, dir, name+".txt")); c.name == coreName && err == nil {
				return string(text)
			}
		}
	}
	t.Fatalf("%s has no file", test)
	return ""
}

// scenariosByRule returns the scenarios in which each rule has an effect. First come those most nearly about it:
// its own core's, and of those the ones in which the fewest rules have an effect.
func scenariosByRule(t *testing.T, binary string, rules []rule) map[int][]string {
	out, failed := play(t, binary, "", "TestScenarios")
	if failed {
		t.Fatal("the scenarios fail with every rule in place; see TestScenarios")
	}
	users, size := map[int][]string{}, map[string]int{}
	var name string
	for _, m := range regexp.MustCompile(`(?m)^=== RUN +(\S+)$|^rule (\d+)$`).FindAllStringSubmatch(out, -1) {
		if m[1] != "" {
			name = m[1]
		} else if i, _ := strconv.Atoi(m[2]); !slices.Contains(users[i], name) {
			users[i] = append(users[i], name)
			size[name]++
		}
	}
	for i, names := range users {
		distance := func(name string) int {
			if strings.HasPrefix(name, "TestScenarios/"+rules[i].core+"/") {
				return size[name]
			}
			return size[name] + len(rules)
		}
		slices.SortStableFunc(names, func(a, b string) int { return distance(a) - distance(b) })
	}
	return users
}

func play(t *testing.T, binary, cut, name string) (output string, failed bool) {
	patience := "-test.timeout=20s"
	if cut == "" {
		patience = "-test.timeout=5m"
	}
	cmd := exec.CommandContext(t.Context(), binary, "-test.v", patience, "-test.run=^"+strings.ReplaceAll(name, "/", "$/^")+"$")
	cmd.Env = []string{"RULE_CUT=" + cut}
	out, err := cmd.CombinedOutput()
	return string(out), err != nil
}
