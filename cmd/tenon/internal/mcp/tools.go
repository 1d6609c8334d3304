package mcp

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	// Clients commonly give up on a tool after a minute.
	defaultWait = 50 * time.Second
	maxWait     = time.Hour
)

type rights struct {
	Actor      string               `json:"actor"`
	Workspaces []protocol.Workspace `json:"workspaces"`
	Directives []protocol.Directive `json:"directives"`
}

func rightsOf(ctx context.Context, c *client.Client) (rights, error) {
	var me protocol.LedgerStatus
	var workspaces protocol.WorkspaceList
	var directives protocol.DirectiveList
	err := cmp.Or(
		c.Do(ctx, protocol.VerbLedgerStatus, protocol.Empty{}, &me),
		c.Do(ctx, protocol.VerbWorkspaceList, protocol.Empty{}, &workspaces),
		c.Do(ctx, protocol.VerbDirectiveList, protocol.DirectiveListRequest{}, &directives))
	// A batch's directive has what its parent has, and would only crowd the answer.
	given := slices.DeleteFunc(directives.Directives, func(d protocol.Directive) bool { return d.Batch })
	return rights{me.Actor, workspaces.Workspaces, given}, err
}

func grant(ctx context.Context, c *client.Client, _ struct{}) (any, error) { return rightsOf(ctx, c) }

// directiveOr returns named, or else the actor's widest directive if it has just one, so that opening a child for
// itself does not leave it without a default.
func directiveOr(ctx context.Context, c *client.Client, named string) (string, error) {
	if named != "" {
		return named, nil
	}
	r, err := rightsOf(ctx, c)
	held := slices.DeleteFunc(r.Directives, func(d protocol.Directive) bool { return d.Holder != r.Actor || d.State != "active" })
	for _, top := range held {
		if !slices.ContainsFunc(held, func(d protocol.Directive) bool { return !slices.Contains(d.Chain, top.Directive) }) {
			return top.Directive, err
		}
	}
	return "", err
}

type proposal struct {
	Objective string            `json:"objective,omitempty" jsonschema:"what the change is for, in a sentence that its reviewer will read; required unless you give from or tasks"`
	Files     map[string]string `json:"files,omitempty" jsonschema:"the whole new text of each file, by its path from the workspace's root; give this or patch"`
	Patch     string            `json:"patch,omitempty" jsonschema:"a unified diff, which can also remove and rename files; give this or files"`
	From      protocol.TaskID   `json:"from,omitempty" jsonschema:"a task of yours to replace, starting from its change; files or patch then go on top of that, and with neither it is tried again as it is"`
	Only      []string          `json:"only,omitempty" jsonschema:"with from: keep only the files of that change under these paths or patterns"`
	After     []string          `json:"after,omitempty" jsonschema:"tasks to build on, by id or by your key; files or patch go on top of their changes, and land only after them"`
	Key       string            `json:"key,omitempty" jsonschema:"makes a repeat safe: the same key returns the same task; use a new key for a new change"`
	Workspace string            `json:"workspace,omitempty" jsonschema:"needed only if you have several"`
	Directive string            `json:"directive,omitempty" jsonschema:"needed only if you hold several, or to act under one that you opened"`

	Tasks  []batchEntry `json:"tasks,omitempty" jsonschema:"in place of files or patch: up to 1000 changes, each reviewed by itself; the same call again adds nothing"`
	ID     string       `json:"id,omitempty" jsonschema:"with tasks: the batch's name, of lower-case letters, digits, - and _; a later call with it adds just its new tasks"`
	Budget *limits      `json:"budget,omitempty" jsonschema:"with tasks: limits for them all together, no higher than your own"`
}

// specOf completes a proposal. A follow-up inherits what it leaves out.
func (config Config) specOf(ctx context.Context, c *client.Client, p proposal) (spec protocol.TaskSpec, err error) {
	spec = protocol.TaskSpec{
		Key: p.Key, Objective: p.Objective, Workspace: p.Workspace, Directive: p.Directive, After: p.After,
		FollowUp: protocol.FollowUp{From: p.From, Only: p.Only},
		Proposer: protocol.Proposer{Files: p.Files, Patch: p.Patch},
	}
	switch {
	case p.ID != "" || p.Budget != nil:
		return spec, (&protocol.Invalid{Message: "id and budget go with tasks"}).Refusal()
	case p.Patch != "" && len(p.Files) > 0, p.From == "" && !spec.Supplied():
		return spec, (&protocol.Invalid{Message: "give either files or patch"}).Refusal()
	case p.From != "":
		return spec, nil
	case p.Objective == "":
		return spec, (&protocol.Invalid{Field: "objective", Message: "is required, for the reviewer to read"}).Refusal()
	}
	spec.Workspace = cmp.Or(p.Workspace, config.Workspace)
	spec.Directive, err = directiveOr(ctx, c, p.Directive)
	return spec, err
}

func (config Config) propose(ctx context.Context, c *client.Client, p proposal) (any, error) {
	if p.Tasks != nil {
		return config.proposeBatch(ctx, c, p)
	}
	spec, err := config.specOf(ctx, c, p)
	if err != nil {
		return nil, err
	}
	if spec.Shell, err = config.Shell(ctx); err != nil {
		return nil, err
	}
	r, err := c.Submit(ctx, spec)
	if err != nil {
		return nil, err
	}
	replayed := r.Replayed
	r, err = await(ctx, c, r, defaultWait, protocol.StatusRunning)
	r.Replayed = replayed
	return outcomeOf(ctx, c, r, briefOutput), err
}

// await returns a task once its status is none of these, or as it stands when the time is up.
func await(ctx context.Context, c *client.Client, r protocol.Result, limit time.Duration, while ...protocol.Status) (protocol.Result, error) {
	if !slices.Contains(while, r.Status) {
		return r, nil
	}
	timed, stop := context.WithTimeout(ctx, limit)
	defer stop()
	// Each new event may have changed the status, and the first page makes up for what happened since r was read.
	for request := (protocol.LogRequest{Task: r.Task, Limit: protocol.MaxPage, Wait: true}); slices.Contains(while, r.Status); {
		var page struct{ Events []protocol.Event }
		if err := c.Do(timed, protocol.VerbLogRead, request, &page); err != nil && timed.Err() != nil {
			return c.Get(ctx, r.Task)
		} else if err != nil {
			return r, err
		}
		for _, event := range page.Events {
			request.After = event.Seq
		}
		now, err := c.Get(ctx, r.Task)
		if err != nil {
			return r, err
		}
		r = now
	}
	return r, nil
}

type taskName struct {
	Task protocol.TaskID `json:"task" jsonschema:"the task's id, as propose returned it"`
}

type waiting struct {
	taskName
	Seconds *float64 `json:"seconds,omitempty" jsonschema:"how long to wait at most: 50 unless you say, 0 to look without waiting, up to 3600"`
}

func wait(ctx context.Context, c *client.Client, w waiting) (any, error) {
	limit := defaultWait
	if w.Seconds != nil {
		if *w.Seconds < 0 || *w.Seconds > maxWait.Seconds() {
			return nil, (&protocol.Invalid{Field: "seconds", Message: "must be from 0 to 3600"}).Refusal()
		}
		limit = time.Duration(*w.Seconds * float64(time.Second))
	}
	r, err := c.Get(ctx, w.Task)
	if err != nil {
		return nil, err
	}
	r, err = await(ctx, c, r, limit, protocol.StatusRunning, protocol.StatusWaiting)
	return outcomeOf(ctx, c, r, briefOutput), err
}

func failedChecks(ctx context.Context, c *client.Client, t taskName) (any, error) {
	r, err := c.Get(ctx, t.Task)
	if err != nil {
		return nil, err
	}
	failed := slices.DeleteFunc(checksOf(ctx, c, r, fullOutput), func(c check) bool { return c.Verdict == "" || c.Verdict == protocol.VerdictPass })
	return struct {
		Task   protocol.TaskID `json:"task"`
		Checks []check         `json:"checks"`
	}{r.Task, failed}, nil
}

func cancel(ctx context.Context, c *client.Client, t taskName) (any, error) {
	r, err := c.Cancel(ctx, t.Task, "withdrawn by the agent")
	if err != nil {
		return nil, err
	}
	return outcomeOf(ctx, c, r, briefOutput), nil
}

type delegation struct {
	Objective       string   `json:"objective" jsonschema:"what the directive is for"`
	Holder          string   `json:"holder,omitempty" jsonschema:"an existing actor who will hold it; yourself unless you say"`
	ID              string   `json:"id,omitempty" jsonschema:"a name of lower-case letters, digits, - and _"`
	Parent          string   `json:"parent,omitempty" jsonschema:"needed only if you hold several directives"`
	Write           []string `json:"write,omitempty" jsonschema:"the folders, files or patterns that may change, within your own"`
	Protect         []string `json:"protect,omitempty" jsonschema:"further paths or patterns that may not change"`
	ProtectExisting []string `json:"protect_existing,omitempty" jsonschema:"further paths or patterns where files may be added, and none changed or removed"`
	Checks          []string `json:"checks,omitempty" jsonschema:"further shell commands that must pass; you need the capability execute to add one"`
	Net             []string `json:"net,omitzero" jsonschema:"the hosts that its commands may reach, within your own; all of yours unless you say"`
	Budget          *limits  `json:"budget,omitempty" jsonschema:"limits no higher than your own; what is spent counts against yours too"`
	Jobs            int      `json:"jobs,omitempty" jsonschema:"how many agents may run at once under it"`
	Expires         string   `json:"expires,omitempty" jsonschema:"a duration such as 2h, or an RFC 3339 time"`
}

// limits is a [protocol.Budget] that can describe itself in a schema.
type limits struct {
	Tokens  *protocol.Amount `json:"tokens,omitempty"`
	USD     *protocol.Amount `json:"usd,omitempty"`
	Seconds *protocol.Amount `json:"seconds,omitempty"`
	Turns   *protocol.Amount `json:"turns,omitempty" jsonschema:"each proposal is one turn"`
}

func delegate(ctx context.Context, c *client.Client, d delegation) (_ any, err error) {
	spec := protocol.DirectiveSpec{
		ID: d.ID, Objective: d.Objective, Holder: d.Holder, Jobs: d.Jobs,
		Grant: protocol.Grant{
			Write: d.Write, Protect: d.Protect, ProtectExisting: d.ProtectExisting, Budget: (*protocol.Budget)(d.Budget), Expires: d.Expires,
			Net: d.Net,
		},
	}
	for _, command := range d.Checks {
		spec.Checks = append(spec.Checks, protocol.Check{Run: command})
	}
	if spec.Parent, err = directiveOr(ctx, c, d.Parent); err != nil {
		return nil, err
	}
	done, err := c.Delegate(ctx, spec)
	if err != nil {
		return nil, err
	}
	return c.Directive(ctx, done.Directive)
}
