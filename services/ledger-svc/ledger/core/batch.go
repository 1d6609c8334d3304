package core

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/admit"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/batch"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// AskBatch has authority-svc try a batch. If all of it would pass, it is then recorded in one commit, as ordinary
// requests. A later [Output] answers under the name returned, with a [protocol.BatchResult].
func (c *Core) AskBatch(b *admit.Batch) (string, error) {
	question, err := b.Question(c.State)
	if err != nil {
		return "", err
	}
	id := c.Dispatch.Ask(question)
	if c.batches == nil {
		c.batches = map[string]*admit.Batch{}
	}
	c.batches[id] = b
	return id, nil
}

// Trying counts an actor's batches that authority-svc has yet to answer.
func (c *Core) Trying(actor string) (count int) {
	for _, b := range c.batches {
		if b.Actor == actor {
			count++
		}
	}
	return count
}

// Withdraw stops asking a question.
func (c *Core) Withdraw(question string) {
	c.Dispatch.Withdraw(question)
	delete(c.batches, question)
}

func (c *Core) answerBatch(now time.Time, b *admit.Batch, answer work.Answer) error {
	if answer.Refusal == nil && answer.Basis.Epoch != c.State.Epoch {
		c.Dispatch.Resend("", answer.Work)
		return nil
	}
	c.Withdraw(answer.Work)
	done := view.Answered{Question: answer.Work}
	var err error
	if answer.Refusal == nil {
		done.Reply, err = c.recordBatch(now, b, answer.Reply)
	} else {
		err = answer.Refusal
	}
	if p, refused := errors.AsType[*protocol.Problem](err); refused {
		done.Refusal, err = c.refuseBatch(now, b, p)
	}
	c.out.Answered = append(c.out.Answered, done)
	return err
}

func (c *Core) refuseBatch(now time.Time, b *admit.Batch, p *protocol.Problem) (*protocol.Refusal, error) {
	if p.Status != protocol.StatusDenied || len(p.Message) >= protocol.MaxText {
		return &protocol.Refusal{Problem: *p, Refused: true}, nil
	}
	outline, err := b.Outline()
	if err != nil {
		return nil, err
	}
	return c.Deny(now, outline, p)
}

func (c *Core) recordBatch(now time.Time, b *admit.Batch, reply []byte) ([]byte, error) {
	var verdict batch.Verdict
	_ = work.Decode(reply, &verdict) // without a parent, the directive is not admitted
	adds, err := admit.ReceiveBatch(c.ledger(), b, verdict.Parent)
	if err != nil {
		return nil, err
	}
	ids := map[string]protocol.TaskID{}
	for i, r := range adds.Requests {
		if i > 0 {
			c.join()
		}
		seq, err := c.Receive(now, r)
		if err != nil {
			// Not wrapped, so that it is no refusal: the ledger stops, and stores no part of the batch.
			return nil, fmt.Errorf("record the batch %s: %s", b.Directive.ID, err.Error())
		}
		ids[r.Key] = c.State.Pending.Request(seq).Task
	}
	result := protocol.BatchResult{Directive: b.Directive.ID}
	for i, m := range b.Members {
		entry := protocol.BatchEntry{Key: m.Spec.Key, Task: cmp.Or(adds.Known[i], ids[m.Spec.Key]), Replayed: adds.Known[i] != ""}
		result.Tasks = append(result.Tasks, entry)
	}
	return work.Encode(result)
}
