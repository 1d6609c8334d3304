package authority_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// Each directive has several writers that land changes until it is revoked under them.
func TestNoActionStartsAfterItsRevocation(t *testing.T) {
	const directives, writers, maxTasks = 32, 4, 200
	s := start(t, "bot")
	owner, bot := s.Client("owner"), s.Client("bot")
	dirs := map[string]string{}
	for w := range writers {
		name := fmt.Sprint("w", w)
		dirs[name] = s.Workspace(name, map[string]string{"keep": "x"})
	}
	for d := range directives {
		parent, child := fmt.Sprint("parent", d), fmt.Sprint("child", d)
		s.want("", "owner", open, `{"id": %q, "holder": "bot", "accept": "auto", "checks": [{"file": "keep"}]}`, parent)
		s.want("", "bot", open, `{"id": %q, "parent": %q}`, child, parent)
		landed := make(chan struct{}, writers*maxTasks)
		var running sync.WaitGroup
		for workspace := range dirs {
			running.Go(func() {
				defer func() { landed <- struct{}{} }()
				for n := range maxTasks - 1 {
					name := fmt.Sprint(child, "-", workspace, "-", n)
					result, err := bot.Run(t.Context(), protocol.TaskSpec{
						Key: name, Directive: child, Workspace: workspace, Proposer: protocol.Proposer{Files: map[string]string{name: "x"}},
					})
					if refusal, ok := errors.AsType[*protocol.Refusal](err); ok && refusal.Reason == protocol.ReasonRevoked || result.Reason == protocol.ReasonRevoked {
						return
					} else if err != nil || result.Status != protocol.StatusCompleted {
						t.Errorf("%s: %s %s, %v", name, result.Status, result.Message, err)
						return
					}
					landed <- struct{}{}
				}
			})
		}
		for range d%writers + 1 {
			<-landed
		}
		_, err := owner.Revoke(t.Context(), parent, "the race")
		running.Wait()
		harness.Must(t, err)
	}

	files := map[string]bool{}
	for _, dir := range dirs {
		for name := range harness.ReadFiles(t, dir) {
			files[name] = true
		}
	}
	revoked, tasks, started := map[string]bool{}, map[protocol.TaskID]protocol.TaskCreated{}, map[protocol.TaskID]bool{}
	for _, event := range s.Events("") {
		switch event.Kind {
		case protocol.KindDirectiveRevoked:
			revoked[harness.Data[protocol.DirectiveRevoked](t, event).ID] = true
		case protocol.KindTaskCreated:
			tasks[event.Task] = harness.Data[protocol.TaskCreated](t, event)
		case protocol.KindActionStarted:
			if started[event.Task] = true; revoked[tasks[event.Task].Chain[1]] {
				t.Errorf("event %d starts an action of %s after its revocation", event.Seq, event.Task)
			}
		default:
		}
	}
	for id, created := range tasks {
		if files[created.Spec.Key] != started[id] {
			t.Errorf("%s: its file exists is %v, but its action started is %v", id, files[created.Spec.Key], started[id])
		}
	}
	if len(started) == 0 || len(started) == len(tasks) {
		t.Errorf("there was no race: %d of %d tasks acted", len(started), len(tasks))
	}
}
