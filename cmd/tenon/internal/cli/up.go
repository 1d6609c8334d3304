package cli

import (
	"log/slog"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/reviewpage"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/stack"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// ownHome opens the home for a command that makes no sense with --server.
func (a *app) ownHome(cmd *cobra.Command) (*home.Home, error) {
	if a.options.Server != "" {
		return nil, failure.Invalid("server", "%s is about this host's own stack; leave --server out", cmd.CommandPath())
	}
	return a.options.Home()
}

func (a *app) upCommand() *cobra.Command {
	var options stack.Options
	var without []string
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run NATS and the six services in the foreground",
		Long: `Run NATS and the six services in the foreground, until Ctrl-C or tenon down. Other commands
start them in the background by themselves, so use this for fixed ports, or under a supervisor.
Beyond loopback, NATS requires TLS. The log goes to stderr, as JSON.`,
		Example: "  tenon up\n  tenon up --listen 127.0.0.1:4222 --http 127.0.0.1:8080",
		Args:    takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkUp(&options, without); err != nil {
				return err
			}
			h, err := a.ownHome(cmd)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			if !options.Background {
				options.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
				options.OnReady = func(info stack.Info) { a.announce(h, info) }
			}
			options.Page = reviewpage.Handler
			// A goroutine keeps its thread's turn through a short sync, which leaves a core of a small machine idle.
			runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 4))
			runtime.MemProfileRate = 0 // NATS links in the profiler, which would then sample for nobody
			return stack.Up(ctx, h, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Listen, "listen", "", "serve NATS on `HOST:PORT` (default: a free port on loopback)")
	flags.StringVar(&options.HTTP, "http", "", "serve the review page, metrics and health on `HOST:PORT` (default: a free port on loopback)")
	flags.StringSliceVar(&without, "without", nil, "leave out these `SERVICES`, which run as binaries of their own")
	flags.BoolVar(&options.Background, "background", false, "")
	flags.Lookup("background").Hidden = true
	completeFlag(cmd, "without", oneOf(work.Services()...))
	return cmd
}

func checkUp(options *stack.Options, without []string) error {
	for _, flag := range [][2]string{{"listen", options.Listen}, {"http", options.HTTP}} {
		_, port, _ := net.SplitHostPort(flag[1])
		if _, err := strconv.ParseUint(port, 10, 16); flag[1] != "" && err != nil {
			return failure.Invalid(flag[0], "%.80q is not HOST:PORT, such as 127.0.0.1:4222", flag[1])
		}
	}
	for _, name := range without {
		if !slices.Contains(work.Services(), work.Service(name)) {
			return failure.Invalid("without", "%.80q is not a service; they are %v", name, work.Services())
		}
		options.Without = append(options.Without, work.Service(name))
	}
	return nil
}

func (a *app) announce(h *home.Home, info stack.Info) {
	// The stack serves whether or not anyone reads this.
	_ = a.out.Print(info, func(p *display.Page) {
		p.Line("Tenon is up. Ctrl-C stops it.")
		p.Line()
		p.Field("home", h.Dir)
		p.Field("nats", info.NATS)
		p.Field("http", info.HTTP)
		if info.CA != "" {
			p.Field("ca", info.CA)
		}
		p.Next(a.out.Typed("tenon ui"))
	})
}

func (a *app) downCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "down",
		Short:   "Stop the stack that runs on this home",
		Long:    "Stop the stack that runs on this home. Its tasks are kept, and go on when a command starts it again.\nAn agent that was at work then starts afresh; a live command is left unresolved.",
		Example: "  tenon down",
		Args:    takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.ownHome(cmd)
			if err != nil {
				return err
			}
			stopped, err := stack.Down(cmd.Context(), h)
			if err != nil {
				return err
			}
			return a.out.Print(struct {
				Stopped bool `json:"stopped"`
			}{stopped}, func(p *display.Page) {
				if stopped {
					p.Line("Stopped.")
				} else {
					p.Line("Tenon was not running.")
				}
			})
		},
	}
}
