package worker

import (
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// SendFor is [Job.Send] for an answer about a whole group.
func (j *Job) SendFor(parts []work.Part) { j.host.bus.Send(j.AnswerFor(parts)) }

// Piled returns stored changes as one.
func (j *Job) Piled(hashes []protocol.Hash) (whole change.Change, err error) {
	for _, hash := range hashes {
		c, err := j.Change(hash)
		if err != nil {
			return nil, err
		}
		whole = whole.Then(c)
	}
	return whole, nil
}
