package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/mcp"
	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) mcpCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve an interactive agent over the Model Context Protocol",
		Long: `Serve the Model Context Protocol on stdin and stdout, so that an interactive agent can read its
grant, propose changes, wait for them, read failed checks and delegate. No tool approves.

Without --as or --nkey it acts as the actor mcp-WORKSPACE. First use adds that actor, with a
directive of the same name: this workspace alone, within its tenon.yaml, and no commands of its own.`,
		Example: "  claude mcp add tenon -- tenon mcp\n  codex mcp add tenon -- tenon mcp --as bot",
		Args:    takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.json = false // stdout is the protocol's
			f, err := findFolder(dir)
			if err != nil {
				return err
			}
			config, err := a.mcpConfig(cmd.Context(), f)
			if err != nil {
				return err
			}
			return mcp.Serve(cmd.Context(), config)
		},
	}
	cmd.Flags().StringVarP(&dir, "dir", "C", "", "work on the folder `DIR` (default: the git root here, else this folder)")
	completeFlag(cmd, "dir", folders)
	return cmd
}

func (a *app) mcpConfig(ctx context.Context, f folder) (mcp.Config, error) {
	config := mcp.Config{Version: version(), Shell: a.handOver, Connect: func(ctx context.Context) (*client.Client, error) {
		s, err := a.connect(ctx)
		if err != nil {
			return nil, err
		}
		return s.Client, nil
	}}
	chosen := a.as != "" || a.keyFile() != ""
	if !chosen && a.serverURL() != "" {
		return config, invalid("nkey", "with --server, name the agent's own actor with --nkey or --as; it never acts as the operator by default")
	}
	s, err := a.connect(ctx)
	if err != nil {
		return config, err
	}
	defer s.Close()
	if config.Workspace, err = s.workspaceFor(ctx, f, !chosen); err != nil || chosen {
		return config, err
	}
	name := "mcp-" + config.Workspace
	if !usableActor(name) {
		name = "mcp-" + protocol.HashOf([]byte(config.Workspace)).Short()
	}
	err = a.enrol(ctx, s, name, config.Workspace, f)
	a.as = name // from here on, nothing uses the operator's key
	return config, err
}

// usableActor reports whether an actor may have this name.
func usableActor(name string) bool {
	bad, ok := errors.AsType[*protocol.Invalid](protocol.ActorKey{Name: name}.Validate())
	return !ok || bad.Field != "name"
}

// enrol adds an agent's actor and its directive, unless they exist: what the operator has since changed, revoked or
// disabled stays so.
func (a *app) enrol(ctx context.Context, s *session, name, workspace string, f folder) error {
	list, err := s.directives(ctx)
	if err != nil || slices.ContainsFunc(list.Directives, func(d protocol.Directive) bool { return d.Directive == name }) {
		return err
	}
	o := order{folder: f}
	if err := o.loadOwnFile(); err != nil {
		return err
	}
	// The directive would keep a near miss for good.
	if miss := o.nearMiss(); miss != nil {
		return o.blame(invalid(miss.Entry(), "%s", miss.Message()))
	}
	if !slices.Contains(s.actorNames(ctx), name) {
		if _, err := s.recordKey(ctx, protocol.VerbActorAdd, name, s.local.ActorKeyFile(name)); err != nil && !refusedFor(err, protocol.ReasonNameInUse) {
			return err
		}
	}
	grant := o.spec.Grant
	grant.Allow, grant.AlsoAllow = []protocol.Capability{protocol.CapRead, protocol.CapWrite, protocol.CapAccept}, nil
	grant.Workspaces, grant.Models, grant.Land = []string{workspace}, []string{}, protocol.LandAfterAccept
	spec := protocol.DirectiveSpec{ID: name, Holder: name, Parent: protocol.RootDirective, Objective: "Propose changes through tenon mcp", Grant: grant}
	if _, err := ask[protocol.Recorded](ctx, s, protocol.VerbDirectiveOpen, spec); err != nil && !refusedFor(err, protocol.ReasonNameInUse) {
		return o.blame(err)
	}
	note("added the actor ", name, "; see its grant with: ", a.typed("tenon directive show "+name))
	return nil
}
