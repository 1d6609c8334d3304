package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) modelCommand() *cobra.Command {
	return family(&cobra.Command{
		Use:     "model",
		Short:   "Register model endpoints",
		Long:    "A model is an endpoint that agents reach through Tenon's gateway, or that proposes changes itself.\nUnder the root directive, ANTHROPIC_API_KEY and OPENAI_API_KEY work with nothing registered.",
		Example: "  tenon model add local --api openai --url http://localhost:11434 --id MODEL_ID",
	}, a.modelAdd(), a.modelList())
}

func (a *app) modelAdd() *cobra.Command {
	var m protocol.Model
	var input, output float64
	cmd := &cobra.Command{
		Use:   "add NAME --api openai|responses|anthropic --url URL",
		Short: "Register an endpoint, or replace the one of that name",
		Long:  "Register an endpoint. Its key is never stored: --key-env names the variable that holds it.\nA usd budget needs both prices.",
		Example: `  tenon model add local --api openai --url http://localhost:11434 --id MODEL_ID
  tenon model add team --api anthropic --url https://llm.example.com --key-env TEAM_KEY \
      --id MODEL_ID --input-price 3 --output-price 15`,
		Args: takes("NAME"), ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	cmd.RunE = a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
		m.Name = args[0]
		if flags.Changed("input-price") {
			m.InputPrice = &input
		}
		if flags.Changed("output-price") {
			m.OutputPrice = &output
		}
		done, err := connection.Ask[protocol.Recorded](ctx, conn, protocol.VerbModelAdd, m)
		if err != nil {
			return err
		}
		return a.recordedAs(done, "Registered the model "+m.Name+".", "tenon run --model "+m.Name+` --objective "TEXT"`)
	})
	flags.SortFlags = false
	flags.StringVar((*string)(&m.API), "api", "", "the `API` that it speaks: openai (Chat Completions), responses or anthropic (required)")
	flags.StringVar(&m.URL, "url", "", "its base `URL`, with or without /v1 (required)")
	flags.StringVar(&m.KeyEnv, "key-env", "", "the variable `VAR` that holds its key")
	flags.StringVar(&m.ID, "id", "", "the model's `ID` at the endpoint")
	flags.Float64Var(&input, "input-price", 0, "the price in `USD` of a million input tokens")
	flags.Float64Var(&output, "output-price", 0, "the price in `USD` of a million output tokens")
	completeFlag(cmd, "api", oneOf(protocol.APIOpenAI, protocol.APIResponses, protocol.APIAnthropic))
	return cmd
}

func (a *app) modelList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the registered endpoints", Example: "  tenon model list", Args: takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, _ []string) error {
			list, err := connection.Ask[protocol.ModelList](ctx, conn, protocol.VerbModelList, protocol.Empty{})
			if err != nil {
				return err
			}
			return a.out.Print(list, func(p *display.Page) {
				if len(list.Models) == 0 {
					p.Line("No models. Under the root directive, ANTHROPIC_API_KEY and OPENAI_API_KEY work without one.")
					p.Next("tenon model add --help")
					return
				}
				var rows [][]any
				for _, m := range list.Models {
					price := ""
					if m.Priced() {
						price = fmt.Sprintf("$%g in, $%g out", *m.InputPrice, *m.OutputPrice)
					}
					rows = append(rows, []any{m.Name, m.API, m.URL, m.ID, m.KeyEnv, price})
				}
				p.Table([]string{"MODEL", "API", "URL", "ID", "KEY IN", "A MILLION TOKENS"}, rows)
			})
		}),
	}
}
