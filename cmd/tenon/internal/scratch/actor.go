package scratch

import (
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Actor speaks with its own key.
type Actor struct {
	Name   string
	stack  *Stack
	client *client.Client
}

// AddActor registers an actor with a new key.
func (s *Stack) AddActor(name string) *Actor {
	key, err := s.home.NewActorKey(name)
	s.Must(err)
	s.Owner.Do(protocol.VerbActorAdd, protocol.ActorKey{Name: name, Key: key})
	return &Actor{Name: name, stack: s}
}

// Client returns the actor's client, which lasts until the stack stops.
func (a *Actor) Client() *client.Client {
	if s := a.stack; a.client == nil {
		seed, err := s.home.ActorSeed(a.Name)
		s.Must(err)
		a.client, err = client.Connect(client.Config{URL: s.url, Seed: seed})
		s.Must(err)
		s.running = append(s.running, func() error {
			a.client.Close()
			a.client = nil
			return nil
		})
	}
	return a.client
}

// Conn returns a plain NATS connection with the actor's key, which lasts until the stack stops.
func (a *Actor) Conn() *nats.Conn { return a.stack.connect(a.stack.home.ActorKeyFile(a.Name)) }

func (s *Stack) connect(keyFile string) *nats.Conn {
	key, err := keyfile.Read(keyFile)
	s.Must(err)
	conn, err := nats.Connect(s.url, key.Option(), nats.Timeout(patience), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	s.Must(err)
	s.running = append(s.running, func() error {
		conn.Close()
		return nil
	})
	return conn
}

// Sign returns the actor's signature of an approval.
func (a *Actor) Sign(task protocol.TaskID, change protocol.Hash) []byte {
	seed, err := a.stack.home.ActorSeed(a.Name)
	a.stack.Must(err)
	key, err := nkeys.ParseDecoratedUserNKey(seed)
	a.stack.Must(err)
	signature, err := key.Sign(protocol.ApprovalMessage(task, change))
	a.stack.Must(err)
	return signature
}

// Answer is a task's result, or a refusal with its status, reason and message where a result has them.
type Answer struct {
	protocol.Result
	Refusal *protocol.Refusal
}

// Outcome returns the status, with the reason if there is one.
func (a Answer) Outcome() string {
	switch {
	case a.Status == "":
		return "carried out"
	case a.Reason == "":
		return string(a.Status)
	}
	return string(a.Status) + " (" + string(a.Reason) + ")"
}

// Send sends a request and returns the first reply.
func (a *Actor) Send(verb protocol.Verb, request any) (answer Answer) {
	err := a.Client().Do(a.stack.ctx, verb, request, &answer.Result)
	if r, refused := errors.AsType[*protocol.Refusal](err); refused {
		return Answer{protocol.Result{Task: r.Task, Status: r.Status, Reason: r.Reason, Message: r.Message, Paths: r.Paths}, r}
	}
	a.stack.Must(err)
	return answer
}

// Ask sends a request, and waits until its task, if it has one, is no longer running.
func (a *Actor) Ask(verb protocol.Verb, request any) Answer {
	answer := a.Send(verb, request)
	for replayed := answer.Replayed; answer.Status == protocol.StatusRunning; answer.Replayed = replayed {
		answer = a.Send(protocol.VerbTaskWait, protocol.TaskRef{Task: answer.Task})
	}
	return answer
}

// Do is like Ask, for a request that must not be refused.
func (a *Actor) Do(verb protocol.Verb, request any) Answer {
	answer := a.Ask(verb, request)
	a.stack.Expect(answer.Refusal == nil, "%s by %s was refused as %s: %s", verb, a.Name, answer.Outcome(), answer.Message)
	return answer
}

// Reach is like Ask, for a request whose answer must have a reason. That of a completed task is empty.
func (a *Actor) Reach(reason protocol.Reason, verb protocol.Verb, request any) Answer {
	answer := a.Ask(verb, request)
	a.stack.Expect(answer.Reason == reason && answer.Status == reason.Status(), "%s by %s gave %s, where %s %s was due: %s",
		verb, a.Name, answer.Outcome(), reason.Status(), reason, answer.Message)
	return answer
}

// Wait returns a task once it is no longer running.
func (a *Actor) Wait(task protocol.TaskID) Answer {
	return a.Do(protocol.VerbTaskWait, protocol.TaskRef{Task: task})
}
