package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) actorCommand() *cobra.Command {
	return family(&cobra.Command{
		Use:     "actor",
		Short:   "Manage who can connect",
		Long:    "An actor is a person, an agent or a program with a key of its own. It can do nothing until it\nholds a directive, or a grant names it as an acceptor.",
		Example: "  tenon actor add reviewer\n  tenon inbox --as reviewer",
	}, a.actorAdd(), a.actorRotate(), a.actorDisable(), a.actorList())
}

// keyed is the answer to a command that records an actor's key. KeyFile is set if Tenon made the key.
type keyed struct {
	protocol.Recorded
	Key     string `json:"key"`
	KeyFile string `json:"key_file,omitempty"`
}

func (a *app) printKeyed(k keyed, sentence string) error {
	return a.print(k, func(p *display.Page) {
		p.Line(sentence)
		p.Line()
		p.Field("public key", k.Key)
		if k.KeyFile == "" {
			p.Next(a.typed("tenon actor list"))
			return
		}
		p.Field("private key", k.KeyFile)
		p.Next(a.typed("tenon inbox --as " + k.Actor))
	})
}

// keyFileFor returns where this home keeps an actor's key, once the name is known to be one.
func (a *app) keyFileFor(name string) (string, error) {
	if err := (protocol.ActorRef{Name: name}).Validate(); err != nil {
		return "", err
	}
	h, err := a.home()
	if err != nil {
		return "", err
	}
	return h.ActorKeyFile(name), nil
}

// recordKey sends the public half of the key in file, which it makes if need be. The key is on disk before the
// ledger can name it, and a new one is removed again only if the ledger surely has not.
func (s *session) recordKey(ctx context.Context, verb protocol.Verb, name, file string) (keyed, error) {
	_, missing := os.Stat(file)
	key, err := keyfile.Ensure(file)
	if err != nil {
		return keyed{}, err
	}
	done, err := ask[protocol.Recorded](ctx, s, verb, protocol.ActorKey{Name: name, Key: key.Public})
	if missing != nil && err != nil && s.neverRecorded(ctx, key.Public, err) {
		_ = os.Remove(file) // at worst, a key that opens nothing stays behind
	}
	return keyed{done, key.Public, file}, err
}

// neverRecorded reports whether a request with this key was refused for good, and no caller that raced it got through.
func (s *session) neverRecorded(ctx context.Context, public string, err error) bool {
	refusal, _ := explain(err)
	if refusal.Status != protocol.StatusConflict {
		return refusal.Status == protocol.StatusInvalid || refusal.Status == protocol.StatusDenied
	}
	list, err := ask[protocol.ActorList](ctx, s, protocol.VerbActorList, protocol.Empty{})
	return err == nil && !slices.ContainsFunc(list.Actors, func(actor protocol.Actor) bool { return actor.Key == public })
}

func (a *app) actorAdd() *cobra.Command {
	var public string
	cmd := &cobra.Command{
		Use:     "add NAME",
		Short:   "Add an actor, with a new key in HOME/actors/NAME.nk",
		Example: "  tenon actor add reviewer\n  tenon actor add ci --key UDXU4RCSJNZOIQHZNWXHXORDPRTGNJAHAHFRGZNEEJCPQTT2M7NLCNF4",
		Args:    takes("NAME"), ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = a.connected(func(ctx context.Context, s *session, args []string) (err error) {
		k := keyed{Key: public}
		if cmd.Flags().Changed("key") {
			k.Recorded, err = ask[protocol.Recorded](ctx, s, protocol.VerbActorAdd, protocol.ActorKey{Name: args[0], Key: public})
		} else if k.KeyFile, err = a.keyFileFor(args[0]); err == nil {
			k, err = s.recordKey(ctx, protocol.VerbActorAdd, args[0], k.KeyFile)
		}
		if err != nil {
			return err
		}
		return a.printKeyed(k, "Added the actor "+args[0]+".")
	})
	cmd.Flags().StringVar(&public, "key", "", "register this `PUBLIC` nkey, whose private half stays with the actor")
	return cmd
}

func (a *app) actorRotate() *cobra.Command {
	var public string
	cmd := &cobra.Command{
		Use:     "rotate NAME",
		Short:   "Give an actor a new key, and shut out the old one",
		Long:    "Give an actor a new key in HOME/actors/NAME.nk. The old one stops working at once, and what it\nsigned stays valid. If the command is cut off, give it again.",
		Example: "  tenon actor rotate bot",
		Args:    takes("NAME"), ValidArgsFunction: a.actorNames(),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		if cmd.Flags().Changed("key") {
			return a.connected(func(ctx context.Context, s *session, _ []string) error {
				done, err := ask[protocol.Recorded](ctx, s, protocol.VerbActorRotate, protocol.ActorKey{Name: name, Key: public})
				if err != nil {
					return err
				}
				return a.printKeyed(keyed{Recorded: done, Key: public}, "The actor "+name+" has a new key.")
			})(cmd, args)
		}
		k, err := a.rotate(cmd.Context(), name)
		if err != nil {
			return err
		}
		return a.printKeyed(k, "The actor "+name+" has a new key.")
	}
	cmd.Flags().StringVar(&public, "key", "", "register this `PUBLIC` nkey, whose private half stays with the actor")
	return cmd
}

// rotate keeps the new key beside the old until the server admits it. That is the proof, since whoever rotates their
// own key may be shut out before the answer comes.
func (a *app) rotate(ctx context.Context, name string) (keyed, error) {
	file, err := a.keyFileFor(name)
	if err != nil {
		return keyed{}, err
	}
	next := file + ".new"
	var k keyed
	if !a.admits(ctx, next) {
		s, err := a.connect(ctx)
		if err != nil {
			return k, err
		}
		defer s.Close()
		if k, err = s.recordKey(ctx, protocol.VerbActorRotate, name, next); err != nil && !a.admits(ctx, next) {
			return k, withNext(err, "tenon actor list")
		}
	}
	key, err := keyfile.Read(next)
	if err == nil {
		err = atomicfile.Write(file, fmt.Appendf(nil, "%s\n", key.Seed))
	}
	if err != nil {
		return k, fmt.Errorf("the new key is in force, but is still in %s: %w", next, err)
	}
	k.Actor, k.Key, k.KeyFile = name, key.Public, file
	return k, os.Remove(next)
}

func (a *app) admits(ctx context.Context, file string) bool {
	key, err := keyfile.Read(file)
	if err != nil {
		return false
	}
	s, err := a.connectWith(ctx, key.Seed)
	if err != nil {
		return false
	}
	s.Close()
	return true
}

func (a *app) actorDisable() *cobra.Command {
	return &cobra.Command{
		Use: "disable NAME", Short: "Shut an actor out, and stop what it started", Example: "  tenon actor disable bot",
		Args: takes("NAME"), ValidArgsFunction: a.actorNames(),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			done, err := ask[protocol.Recorded](ctx, s, protocol.VerbActorDisable, protocol.ActorRef{Name: args[0]})
			if err != nil {
				return err
			}
			return a.recordedAs(done, "Disabled the actor "+args[0]+".", "tenon actor list")
		}),
	}
}

func (a *app) actorList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the actors", Example: "  tenon actor list", Args: takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, s *session, _ []string) error {
			list, err := ask[protocol.ActorList](ctx, s, protocol.VerbActorList, protocol.Empty{})
			if err != nil {
				return err
			}
			return a.print(list, func(p *display.Page) {
				var rows [][]any
				for _, actor := range list.Actors {
					state := "active"
					if actor.Disabled {
						state = "disabled"
					}
					rows = append(rows, []any{actor.Name, display.State(state), actor.Key})
				}
				p.Table([]string{"ACTOR", "STATE", "PUBLIC KEY"}, rows)
			})
		}),
	}
}
