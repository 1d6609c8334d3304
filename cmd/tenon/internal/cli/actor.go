package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/keys"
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

func (a *app) printKey(k keys.Recorded, sentence string) error {
	return a.out.Print(k, func(p *display.Page) {
		p.Line(sentence)
		p.Line()
		p.Field("public key", k.Key)
		if k.KeyFile == "" {
			p.Next(a.out.Typed("tenon actor list"))
			return
		}
		p.Field("private key", k.KeyFile)
		p.Next(a.out.Typed("tenon inbox --as " + k.Actor))
	})
}

func (a *app) actorAdd() *cobra.Command {
	var public string
	cmd := &cobra.Command{
		Use:     "add NAME",
		Short:   "Add an actor, with a new key in HOME/actors/NAME.nk",
		Example: "  tenon actor add reviewer\n  tenon actor add ci --key UDXU4RCSJNZOIQHZNWXHXORDPRTGNJAHAHFRGZNEEJCPQTT2M7NLCNF4",
		Args:    takes("NAME"), ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = a.connected(func(ctx context.Context, conn *connection.Conn, args []string) (err error) {
		var k keys.Recorded
		if cmd.Flags().Changed("key") {
			k, err = keys.RecordPublic(ctx, conn, protocol.VerbActorAdd, args[0], public)
		} else {
			k, err = keys.AddActor(ctx, conn, args[0])
		}
		if err != nil {
			return err
		}
		return a.printKey(k, "Added the actor "+args[0]+".")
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
			return a.connected(func(ctx context.Context, conn *connection.Conn, _ []string) error {
				k, err := keys.RecordPublic(ctx, conn, protocol.VerbActorRotate, name, public)
				if err != nil {
					return err
				}
				return a.printKey(k, "The actor "+name+" has a new key.")
			})(cmd, args)
		}
		k, err := keys.Rotate(cmd.Context(), a.options, name)
		if err != nil {
			return err
		}
		return a.printKey(k, "The actor "+name+" has a new key.")
	}
	cmd.Flags().StringVar(&public, "key", "", "register this `PUBLIC` nkey, whose private half stays with the actor")
	return cmd
}

func (a *app) actorDisable() *cobra.Command {
	return &cobra.Command{
		Use: "disable NAME", Short: "Shut an actor out, and stop what it started", Example: "  tenon actor disable bot",
		Args: takes("NAME"), ValidArgsFunction: a.actorNames(),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			done, err := connection.Ask[protocol.Recorded](ctx, conn, protocol.VerbActorDisable, protocol.ActorRef{Name: args[0]})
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
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, _ []string) error {
			list, err := conn.Actors(ctx)
			if err != nil {
				return err
			}
			return a.out.Print(list, func(p *display.Page) {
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
