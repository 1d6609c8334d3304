package effect

import (
	"context"

	"github.com/tenon-runtime/tenon/shared/command/worker"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// setUp finds the agent's dependencies: those of the workspace, with the changes that the task builds on. A revision
// gets those of the earlier change if they are kept. They are not made, since that change may be why it is revised.
func (c *call) setUp(ctx context.Context, s start) (err error) {
	if len(c.Setup) == 0 {
		c.made = &worker.Made{}
		return nil
	}
	subject := func(top *tree.Snapshot) worker.Subject {
		over := tree.Diff(s.state.Workspace, top)
		return worker.Subject{Workspace: s.state.Workspace, Over: over, Since: over}
	}
	c.made.Close()
	if c.made = c.Kept(ctx, subject(s.state.Top)); c.made == nil {
		c.made, err = c.SetUp(ctx, subject(s.base.Top), record.SetupSeconds(c.done.Setup))
	}
	c.done.Setup, c.output = append(c.done.Setup, c.made.Runs...), c.made.Output
	return err
}
