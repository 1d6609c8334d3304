// Package why answers questions about a task from its events alone. Each fact cites the event that records it.
package why

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A Question is one thing that a person asks of a task.
type Question string

// The questions.
const (
	Asked      Question = "asked"
	Grant      Question = "grant"
	Context    Question = "context"
	Calls      Question = "calls"
	Reported   Question = "reported"
	Observed   Question = "observed"
	Checked    Question = "checked"
	Accepted   Question = "accepted"
	Actions    Question = "actions"
	Repeats    Question = "repeats"
	Refused    Question = "refused"
	Unresolved Question = "unresolved"
	Status     Question = "status"
)

// questions are in the order of a task's path, each with what to say if no event answers it.
var questions = []struct {
	Question
	silence string
}{
	{Asked, "not recorded"}, {Grant, "not recorded"}, {Context, "nothing was shown to an agent or a model"},
	{Calls, "none"}, {Reported, "nothing"}, {Observed, "nothing"}, {Checked, "no check has run"},
	{Accepted, "by nobody"}, {Actions, "none"}, {Repeats, "none"}, {Refused, "nothing"}, {Unresolved, "nothing"},
	{Status, "nothing is decided yet"},
}

// A Fact is a sentence, and the event that records it.
type Fact struct {
	Seq  protocol.Seq  `json:"seq"`
	Kind protocol.Kind `json:"kind"`
	Text string        `json:"text"`
	turn bool
}

// An Answer holds the facts that bear on a question, in the order of the ledger.
type Answer struct {
	Question Question `json:"question"`
	Facts    []Fact   `json:"facts"`
}

// A statement is what one event says to one question. With no question, only the log shows it.
type statement struct {
	question Question
	text     string
	turn     bool
}

// An Event has its data decoded. Says is nil if it is of a later release.
type Event struct {
	protocol.Event
	Says protocol.Data
}

// Decode reads the data of some events.
func Decode(events []protocol.Event) []Event {
	decoded := make([]Event, len(events))
	for i, e := range events {
		decoded[i] = Event{e, decode(e)}
	}
	return decoded
}

func decode(e protocol.Event) protocol.Data {
	data := protocol.NewData(e.Kind)
	if data == nil || json.Unmarshal(e.Data, data) != nil {
		return nil
	}
	return data
}

// Summary says in one sentence what an event records.
func Summary(e protocol.Event) string {
	var texts []string
	for _, s := range statements(e, decode(e)) {
		if s.question != Unresolved {
			texts = append(texts, s.text)
		}
	}
	return strings.Join(texts, "; ")
}

// Explain answers every question from the events of one task.
func Explain(events []Event) []Answer {
	facts := map[Question][]Fact{}
	unresolved := map[protocol.Seq]protocol.Seq{} // by action, the event that left it so
	for _, e := range events {
		for _, s := range statements(e.Event, e.Says) {
			if s.question == Status && e.Kind != protocol.KindTaskCancelled {
				// Only the latest decision still stands, but a person's cancellation explains whatever follows it, and
				// a wait explains the time that passed.
				facts[Status] = slices.DeleteFunc(facts[Status], func(f Fact) bool { return f.Kind == protocol.KindDecisionRecorded && !f.turn })
			}
			facts[s.question] = append(facts[s.question], Fact{e.Seq, e.Kind, s.text, s.turn})
		}
		switch d := e.Says.(type) {
		case *protocol.ActionCompleted:
			unresolved[d.Action] = e.Seq
		case *protocol.ActionReconciled:
			facts[Unresolved] = slices.DeleteFunc(facts[Unresolved], func(f Fact) bool { return f.Seq == unresolved[d.Action] })
		case *protocol.TaskErased:
			firstIsWhole := func(old Event) bool { return old.Seq == d.First && old.Erased == nil }
			if slices.ContainsFunc(events, firstIsWhole) {
				facts[Status] = append(facts[Status], Fact{e.Seq, e.Kind, erasureOwed(e.Task), true})
			}
		}
	}
	answers := make([]Answer, len(questions))
	for i, q := range questions {
		answers[i] = Answer{q.Question, append([]Fact{}, facts[q.Question]...)}
	}
	return answers
}

// Landing picks from a task's answers who asked for its change, who accepted it, and what put it in the workspace.
func Landing(answers []Answer) []Fact {
	return pick(answers, func(q Question, f Fact) bool {
		return q == Asked || f.Kind == protocol.KindTaskAccepted || f.Kind == protocol.KindActionReconciled ||
			q == Actions && (f.Kind == protocol.KindActionRequested || f.Kind == protocol.KindActionCompleted)
	})
}

// maxTurns is how many of a task's latest turns a summary lists.
const maxTurns = 10

// Turns picks a task's merges, its groups, its waits with their causes and ends, and what people said to reconcile,
// undo, dismiss or erase it.
func Turns(answers []Answer) []Fact {
	return pick(answers, func(_ Question, f Fact) bool { return f.turn })
}

// WriteTurns lists the latest turns.
func WriteTurns(p *display.Page, turns []Fact) {
	label := "history"
	if earlier := len(turns) - maxTurns; earlier > 0 {
		p.Field(label, display.In(display.Faint, "tenon why has "+display.Number(earlier)+" more before these"))
		turns, label = turns[earlier:], ""
	}
	for _, f := range turns {
		p.Field(label, Cite(f))
		label = ""
	}
}

// pick returns some of the facts, in the order of the ledger.
func pick(answers []Answer, wanted func(Question, Fact) bool) []Fact {
	facts := []Fact{}
	for _, a := range answers {
		for _, f := range a.Facts {
			if wanted(a.Question, f) {
				facts = append(facts, f)
			}
		}
	}
	slices.SortStableFunc(facts, func(a, b Fact) int { return int(a.Seq) - int(b.Seq) })
	return facts
}

// Write lays answers out for a person.
func Write(p *display.Page, answers []Answer) {
	for i, a := range answers {
		if len(a.Facts) == 0 {
			p.Field(string(a.Question), display.In(display.Faint, questions[i].silence))
		}
		label := string(a.Question)
		for _, f := range a.Facts {
			p.Field(label, Cite(f))
			label = ""
		}
	}
}

// Cite returns a fact after the number of its event.
func Cite(f Fact) display.Text {
	number := ref(f.Seq)
	return display.Join(display.In(display.Cyan, number), strings.Repeat(" ", max(1, 5-len(number))), f.Text)
}
