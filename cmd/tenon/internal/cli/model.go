package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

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
	var headers []string
	cmd := &cobra.Command{
		Use:   "add NAME --api openai|responses|anthropic|gemini --url URL",
		Short: "Register an endpoint, or replace the one of that name",
		Long: "Register an endpoint. Its key is never stored: --key-env names the variable that holds it.\n" +
			"A usd budget needs the input and output prices. Without cache prices, cached tokens cost the input price.",
		Example: `  tenon model add local --api openai --url http://localhost:11434 --id MODEL_ID
  tenon model add team --api anthropic --url https://llm.example.com --key-env TEAM_KEY \
      --id MODEL_ID --input-price 3 --output-price 15 --cache-read-price 0.3 --cache-write-price 3.75
  tenon model add routed --api openai --url https://router.example.com/v1 --header X-Team-Token=TEAM_TOKEN`,
		Args: takes("NAME"), ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	cmd.RunE = a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
		m.Name = args[0]
		for _, header := range headers {
			name, variable, ok := strings.Cut(header, "=")
			if !ok { // the text is not repeated: it may hold the value
				return protocol.Problemf(protocol.ReasonBadRequest, "--header: want NAME=VAR, where the variable VAR holds the value").At("headers")
			}
			m.Headers = new(append(m.ExtraHeaders(), protocol.Header{Name: name, Env: variable}))
		}
		done, err := connection.Ask[protocol.Recorded](ctx, conn, protocol.VerbModelAdd, m)
		if err != nil {
			return err
		}
		return a.recordedAs(done, "Registered the model "+m.Name+".", "tenon run --model "+m.Name+` --objective "TEXT"`)
	})
	flags.SortFlags = false
	flags.StringVar((*string)(&m.API), "api", "", "the `API` that it speaks: openai (Chat Completions), responses, anthropic or gemini (required)")
	flags.StringVar(&m.URL, "url", "", "its base `URL`, as the vendor's SDK takes it (required)")
	flags.StringVar(&m.KeyEnv, "key-env", "", "the variable `VAR` that holds its key")
	flags.StringVar(&m.ID, "id", "", "the model's `ID` at the endpoint")
	flags.StringArrayVar(&headers, "header", nil, "send a header, given as `NAME=VAR`; the variable VAR holds its secret value (repeatable)")
	price := func(into **float64, name, tokens string) {
		flags.Func(name, "the price in `USD` of a million "+tokens, func(text string) error {
			value, err := strconv.ParseFloat(text, 64)
			*into = &value
			return err
		})
	}
	price(&m.InputPrice, "input-price", "input tokens")
	price(&m.OutputPrice, "output-price", "output tokens")
	price(&m.CacheReadPrice, "cache-read-price", "tokens read from the cache")
	price(&m.CacheWritePrice, "cache-write-price", "tokens written to the cache")
	price(&m.CacheWriteHourPrice, "cache-write-1h-price", "tokens cached for an hour (default with --cache-write-price: twice the input price)")
	completeFlag(cmd, "api", oneOf(protocol.APIOpenAI, protocol.APIResponses, protocol.APIAnthropic, protocol.APIGemini))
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
					rows = append(rows, []any{m.Name, m.API, m.URL, m.ID, secretsOf(m), pricesOf(m)})
				}
				p.Table([]string{"MODEL", "API", "URL", "ID", "KEY IN", "A MILLION TOKENS"}, rows)
			})
		}),
	}
}

// secretsOf names the variables that hold a model's key and headers.
func secretsOf(m protocol.Model) string {
	parts := []string{m.KeyEnv}
	for _, h := range m.ExtraHeaders() {
		parts = append(parts, h.Name+"="+h.Env)
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

func pricesOf(m protocol.Model) string {
	var parts []string
	add := func(price *float64, kind string) {
		if price != nil {
			parts = append(parts, fmt.Sprintf("$%g %s", *price, kind))
		}
	}
	add(m.InputPrice, "in")
	add(m.OutputPrice, "out")
	add(m.CacheReadPrice, "cache read")
	add(m.CacheWritePrice, "cache write")
	add(m.CacheWriteHourPrice, "1h cache write")
	return strings.Join(parts, ", ")
}
