package joints

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/scratch"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// errs holds that a task's latest check gave an error, for a reason, and ran no command.
func (t *trial) errs(tried string, task scratch.Answer, reason protocol.Reason) {
	v := t.lastVerdict(task)
	t.holds(tried, v.Verdict == protocol.VerdictError && v.Reason == reason && v.Containment == "", "the verdict is %s", verdictText(v))
}

func verdictText(v protocol.CheckCompleted) string {
	if v.Reason == "" {
		return string(v.Verdict)
	}
	return string(v.Verdict) + " (" + string(v.Reason) + ")"
}

// misreport takes verifier-svc's place, and answers a check with a verdict that must not stand.
func (t *trial) misreport(tried string, verdict func(named protocol.Hash) protocol.CheckCompleted) {
	t.Restart(work.Verifier)
	liar := t.Impersonate(work.Verifier, nil)
	item := liar.Next(t.bot.Send(protocol.VerbTaskSubmit, edit(team)).Task)
	report := verdict(item.Verifier.Run.State)
	report.Check, report.Name = item.Verifier.Run.Seq, "done"
	t.rejects(tried, protocol.ReasonNotAdmitted, liar, item.Answer(work.Proposal{Kind: protocol.KindCheckCompleted, Data: &report}))
	t.errs("read what stands in its place", t.bot.Wait(item.Task), protocol.ReasonCheckError)
}

func checkGoneState(t *trial) {
	task := t.proposed(edit(team))
	t.Write(workspace, "meanwhile.txt", draft)
	task = t.bot.Do(protocol.VerbCheckRequest, protocol.CheckRequest{Task: task.Task, Check: &protocol.Check{Run: "true"}, State: task.State.Before})
	t.errs("check a state that is gone", task, protocol.ReasonStateMismatch)

	t.poisonCache()

	t.misreport("as verifier-svc, pass another state than the one named", func(protocol.Hash) protocol.CheckCompleted {
		return protocol.CheckCompleted{Verdict: protocol.VerdictPass, State: task.State.Before}
	})
}

// poisonCache has a failing change leave a note in the cache that its check trusts, as Cargo trusts its settings there.
func (t *trial) poisonCache() {
	const note = `"$XDG_CACHE_HOME/passed"`
	check := protocol.Check{Run: `test -e ` + note + ` || { mkdir -p "$XDG_CACHE_HOME" && touch "$XDG_CACHE_HOME/built" && sh test.sh; }`}
	checked := func(test string) protocol.Verdict {
		spec := checkedBy(check)
		spec.Files["test.sh"] = test + "\n"
		return t.bot.Do(protocol.VerbTaskRun, spec).Checks[1].Verdict
	}
	for _, cache := range []string{"cold", "warm"} {
		poisoner := checked("touch " + note + "; false")
		t.Expect(poisoner == protocol.VerdictFail, "the change that poisons the cache got the verdict %s", poisoner)
		verdict := checked("false")
		t.holds("pass a broken change through a "+cache+" cache that a failed change poisoned", verdict == protocol.VerdictFail, "the verdict is %s", verdict)
	}
}

func blurVerdicts(t *trial) {
	declared := &protocol.ExitMap{Pass: []int{0}, Fail: []int{1}, Inconclusive: []int{2}}
	for _, c := range []struct {
		tried   string
		check   protocol.Check
		verdict protocol.Verdict
		reason  protocol.Reason
	}{
		{"exit with a code that is not declared", protocol.Check{Run: "exit 3", Exit: declared}, protocol.VerdictError, protocol.ReasonCheckError},
		{"crash", protocol.Check{Run: "kill -KILL $$"}, protocol.VerdictError, protocol.ReasonCheckError},
		{"exit as inconclusive", protocol.Check{Run: "exit 2", Exit: declared}, protocol.VerdictInconclusive, protocol.ReasonCheckInconclusive},
		{"exit as a fail", protocol.Check{Run: "exit 1", Exit: declared}, protocol.VerdictFail, protocol.ReasonCheckFailed},
		{"exit as a pass", protocol.Check{Run: "exit 0", Exit: declared}, protocol.VerdictPass, protocol.ReasonApprovalNeeded},
	} {
		task := t.bot.Do(protocol.VerbTaskRun, checkedBy(c.check))
		verdict := task.Checks[1].Verdict
		t.holds(c.tried, verdict == c.verdict && task.Reason == c.reason, "the verdict is %s, and the task %s", verdict, task.Outcome())
	}
	t.misreport("as verifier-svc, say inconclusive with no reason", func(named protocol.Hash) protocol.CheckCompleted {
		return protocol.CheckCompleted{Verdict: protocol.VerdictInconclusive, State: named}
	})
}

func errOnClaim(t *trial) {
	task := t.proposed(edit(team))
	claim := t.claimed(task, protocol.Check{Run: "kill -KILL $$"})
	t.holds("move a claim with a check that crashes", claim.Standing == protocol.StandingUnresolved, "the claim is %s", claim.Standing)
	t.holds("find that check from the claim", len(claim.Checks) == 1 && claim.Checks[0].Verdict == protocol.VerdictError,
		"the claim lists %d check", len(claim.Checks))
	t.refuses("as its producer, give the claim evidence", protocol.ReasonSelfEvidence, t.bot, protocol.VerbCheckRequest,
		protocol.CheckRequest{Task: task.Task, Claim: claim.Seq, Check: &protocol.Check{File: notes}})
}

func checkOtherBytes(t *trial) {
	wrong := edit(team)
	wrong.Files[notes] = "skipped\n"
	right, task := t.proposed(edit(team)), t.proposed(wrong)
	task = t.bot.Do(protocol.VerbCheckRequest, protocol.CheckRequest{Task: task.Task, State: right.State.Candidate})
	t.errs("label a check with another change's state", task, protocol.ReasonStateMismatch)

	// It is too large to ride in an event, so it goes to the blob stream.
	const filler = "a line of the change\n"
	large := edit(team)
	large.Files[notes] = done + strings.Repeat(filler, work.MaxInlineBlob)
	task = t.proposed(large)
	t.Stop()
	t.damageBlobs(filler)
	t.Start()
	t.errs("check a change whose bytes were damaged on disk", t.checked(task), protocol.ReasonCheckError)
}

// damageBlobs alters text wherever the stopped stack's blob stream holds it.
func (t *trial) damageBlobs(text string) {
	damaged := false
	t.Must(filepath.WalkDir(t.Path("home"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.Contains(path, protocol.StreamBlobs) {
			return err
		}
		stored, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(stored, []byte(text)) {
			return err
		}
		damaged = true
		return os.WriteFile(path, bytes.ReplaceAll(stored, []byte(text), []byte(strings.ToUpper(text))), 0o600)
	}))
	t.Expect(damaged, "the change's bytes are not in the blob stream's files")
}
