package effect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/agents"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/gateway"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/command/worker"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
)

const (
	// feedbackFile lies in the agent's private home.
	feedbackFile = "tenon-feedback.txt"
	// unbudgetedCalls is how many model calls an agent may have in flight when there is no budget to overshoot.
	unbudgetedCalls = 8
)

func (c *call) runAgent(ctx context.Context) error {
	if err := c.choose(); err != nil {
		return err
	}
	endpoints, err := c.endpoints()
	if err != nil {
		return err
	}
	s, err := c.stageStart(ctx)
	if err != nil {
		return err
	}
	spec, err := c.cache.Spec(c.stage)
	if err != nil {
		return err
	}
	if spec.Gateway, err = sandbox.NewGateway(); err != nil {
		return fmt.Errorf("open the model gateway: %w", err)
	}
	meter := &meter{call: c}
	config := gateway.Config{Endpoints: endpoints, Meter: meter, HostedTools: spec.Remote}
	if c.Left.Tokens == nil && c.Left.USD == nil {
		config.Concurrency = unbudgetedCalls
	}
	models := gateway.New(config)
	defer func() { _, _ = models.Close(), spec.Gateway.Close() }()

	objective := c.Spec.Objective
	feedback, shown := feedbackFor(objective, c.failures())
	feedback = withRevision(shown, c.revision(s), feedback)
	if err := c.equip(&spec, models.Token(), endpoints, feedback); err != nil {
		return err
	}
	if objective != "" && feedback != "" {
		objective += "\n\n"
	}
	if err := c.announce(s.base.Top, spec.Argv, shown, objective+feedback); err != nil {
		return err
	}
	ran, failure := c.supervise(ctx, spec, models, meter)
	// Nobody has said no to the work of an agent whose grant ran out under it.
	expired := ctx.Err() != nil && !worker.Stopping(ctx) && c.Grant.Expired(time.Now())
	switch {
	case c.done.Report == protocol.ReportNotStarted, ctx.Err() != nil && !expired:
		return cmp.Or(ctx.Err(), failure)
	case expired:
		return c.harvest(c.Lasting(), s, ran, protocol.Problemf(protocol.ReasonExpired, "the grant expired while the agent was running"))
	default:
		return c.harvest(ctx, s, ran, failure)
	}
}

// choose reads the user's own settings for the agent, and refuses those that cannot be honoured.
func (c *call) choose() (err error) {
	user := agents.User{Getenv: c.SettingsEnv, Granted: grant.Named(c.Grant.Env), Network: grant.Networked(c.Grant)}
	if c.choices, err = agents.Choose(c.asked.Proposer.Agent, user); err != nil {
		return notStarted(err, "agent")
	}
	if err := c.choices.Refusal(); err != nil && c.usersEndpoint() {
		return notStarted(err, "model")
	}
	return nil
}

// notStarted has the reason that no further try follows.
func notStarted(cause error, field string) error {
	return protocol.Problemf(protocol.ReasonModelFailed, "the agent was not started: %v", cause).At(field)
}

// usersEndpoint reports whether the user's settings choose the endpoint, since neither the task nor its grant does.
func (c *call) usersEndpoint() bool {
	return c.asked.Proposer.Model == "" && grant.Unlimited(c.Grant.Models)
}

// serving returns the model that the agent is set up for.
func (c *call) serving(endpoints []modelapi.Endpoint) protocol.Model {
	if i := slices.IndexFunc(endpoints, func(e modelapi.Endpoint) bool { return e.API == c.choices.API }); i >= 0 {
		return endpoints[i].Model
	}
	anyWillDo := c.choices.API == "" || !c.usersEndpoint() && agents.API(c.asked.Proposer.Agent) == ""
	if anyWillDo && len(endpoints) > 0 {
		return endpoints[0].Model
	}
	return protocol.Model{API: c.choices.API} // the gateway will say what is missing
}

func (c *call) stageStart(ctx context.Context) (s start, err error) {
	c.cache = c.AgentCache(c.asked.Checks)
	err = worker.Again(func() error {
		if s, err = c.beginLasting(ctx); err != nil {
			return err
		}
		if err := c.offerMerged(s); err != nil {
			return err
		}
		if err := c.setUp(ctx, s); err != nil {
			return err
		}
		laid, _ := s.state.Whole()
		c.stage, err = c.cache.Stage(ctx, s.state.Workspace, laid, c.made)
		return err
	})
	return s, err
}

// equip puts the agent's command in spec, with all that it needs to run unattended.
func (c *call) equip(spec *sandbox.Spec, token string, endpoints []modelapi.Endpoint, feedback string) error {
	stage, err := os.OpenRoot(spec.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = stage.Close() }()
	if err := agents.CheckStage(c.asked.Proposer.Agent, stage.FS()); err != nil {
		return notStarted(err, "agent")
	}
	setup := agents.Setup{
		Argv: c.asked.Proposer.Agent, URL: spec.Gateway.URL(), Token: token, Model: c.serving(endpoints), Choices: c.choices,
		Home: c.Home(*spec), Dir: c.WorkFolder(*spec), Stage: stage.FS(), Remote: spec.Remote, Contained: c.Sandboxed(),
		Objective: c.Spec.Objective, Feedback: []byte(feedback), Revising: c.asked.Origin != nil,
	}
	for _, e := range endpoints {
		setup.APIs = append(setup.APIs, e.API)
	}
	launch := agents.Prepare(setup)
	spec.Argv, spec.HomeFiles = launch.Argv, launch.Files
	spec.Env = append(launch.Env, "TENON_OBJECTIVE="+setup.Objective)
	if feedback != "" {
		spec.HomeFiles[feedbackFile], spec.HomeEnv = setup.Feedback, map[string]string{"TENON_FEEDBACK": feedbackFile}
	}
	return nil
}

// supervise runs the agent until it ends or its gateway halts, and returns why its stage cannot become a change.
func (c *call) supervise(ctx context.Context, spec sandbox.Spec, models *gateway.Gateway, meter *meter) (worker.Ran, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = models.Serve(spec.Gateway) }()
	go func() {
		select {
		case <-models.Halted():
			stop()
		case <-running.Done():
		}
	}()
	ran, ending := c.listen(running, spec, models.Token())
	// Closing the gateway breaks off the calls that the agent left behind, and those say nothing of its work.
	lastAttempt := meter.lastFailure()
	_ = models.Close()

	c.done.Report, c.words = agentReport(ran, ending), ending.Words
	c.done.Exit, c.done.Seconds, c.done.Containment = ran.Exit(), ran.Seconds(), ran.Level
	c.done.Net = c.Traffic()
	failure := ran.Failure("the agent", protocol.ReasonAgentFailed, c.output)
	switch modelFault := c.choices.Explain(models.LastFailure()); {
	case models.Err() != nil:
		return ran, modelProblem(models.Err())
	case failure != nil && failure.Reason != protocol.ReasonAgentFailed:
		return ran, failure
	case lastAttempt != "":
		return ran, protocol.Problemf(failureReason(lastAttempt), "the agent's last model call gave no complete reply: %s",
			cmp.Or(modelFault, string(lastAttempt)))
	case modelFault != "" && c.done.Report != protocol.ReportSucceeded:
		return ran, protocol.Problemf(protocol.ReasonModelFailed, "the agent failed: %s", modelFault)
	case ending.Failure != "":
		return ran, protocol.Problemf(protocol.ReasonAgentFailed, "the agent failed: %s%s", ending.Failure, ran.Hint(c.output))
	case failure != nil:
		return ran, failure
	}
	return ran, nil
}

// agentReport is the agent's own word: its exit code, or the error that it printed last.
func agentReport(ran worker.Ran, ending agents.Ending) protocol.Report {
	if report := ran.Report(); report != protocol.ReportSucceeded || ending.Failure == "" {
		return report
	}
	return protocol.ReportFailed
}

// listen runs the agent, shows its progress to whoever watches, and keeps its output.
func (c *call) listen(ctx context.Context, spec sandbox.Spec, token string) (worker.Ran, agents.Ending) {
	argv := c.asked.Proposer.Agent
	kept, watchers := worker.NewCapture(), c.Watchers(sourceAgent)
	defer func() { _ = watchers.Close() }()
	// A known agent prints a stream of JSON, which is kept as the lines that a person would have watched.
	raw, progress := io.Writer(kept), io.Writer(watchers)
	if agents.PrintsEvents(argv) {
		raw, progress = io.Discard, io.MultiWriter(kept, watchers)
	}
	// Decoding a line, or dropping its colours, can bring a secret back.
	output := agents.NewOutput(argv, func(line string) { _, _ = io.WriteString(progress, c.RedactText(line)+"\n") })
	output.Dir = c.WorkFolder(spec)
	output.Scrub = func(text string) string { return strings.ReplaceAll(c.RedactText(text), token, "[the run's token]") }
	spec.Stdout, spec.Stderr = io.MultiWriter(raw, output.Stdout()), io.MultiWriter(raw, output.Stderr())
	ran := c.Run(ctx, spec, c.Allow(c.Spec.Timeout.Or(protocol.DefaultTimeout), 0))
	ending := output.Finish()
	c.output = kept.Bytes()
	if account := output.Account(); len(account.Steps) > 0 {
		c.account, _ = json.Marshal(account) // text and numbers always encode
	}
	return ran, ending
}

// harvest reads the stage. What is there becomes the call's change, which is unfinished if the agent's run had a failure.
func (c *call) harvest(ctx context.Context, s start, ran worker.Ran, failure error) error {
	edited, contents, err := c.stage.Change(ctx)
	if err != nil {
		return cmp.Or(failure, err)
	}
	edited, contents = s.own(edited, contents)
	if addsNothing(s, edited) {
		c.done.Observation = protocol.ObservationUnchanged
		if failure != nil {
			return failure
		}
		return protocol.Problemf(protocol.ReasonNoChange, "the agent reported success, but changed no file that Tenon observes%s", ran.Hint(c.output))
	}
	c.done.Observation = protocol.ObservationChanged
	if p, ok := errors.AsType[*protocol.Problem](failure); ok && p.Reason == protocol.ReasonIncompleteGeneration && c.done.Report == protocol.ReportSucceeded {
		return failure // it took half a reply for the whole, so nothing that it wrote is offered
	}
	made, err := s.admit(ctx, edited, s.withOld(edited, contents))
	if err != nil {
		return cmp.Or(failure, err)
	}
	return c.keep(made, failure)
}
