package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/starter"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskfile"
	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// health is how well one thing works. Only what is broken fails the doctor.
type health string

const (
	healthOK      health = "ok"
	healthLimited health = "limited"
	healthBroken  health = "broken"
)

type finding struct {
	Name    string `json:"name"`
	State   health `json:"state"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Say what works on this host, and how to mend what does not",
		Long:    "Say what works on this host, and how to mend what does not. It exits 1 if something is broken.",
		Example: "  tenon doctor\n  tenon doctor --server tls://tenon.example.com:4222 --nkey ci.nk",
		Args:    takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			support := sandbox.Probe(protocol.Containment(os.Getenv("TENON_CONTAINMENT")))
			findings := []finding{a.examineStack(cmd.Context()), examineContainment(support), examineGit(), examineAgents(), examineKeys(), examineTaskFile()}
			ok := !slices.ContainsFunc(findings, func(f finding) bool { return f.State == healthBroken })
			err := a.print(struct {
				OK          bool                 `json:"ok"`
				Containment protocol.Containment `json:"containment"`
				Findings    []finding            `json:"findings"`
			}{ok, support.Level, findings}, func(p *display.Page) { writeFindings(p, findings) })
			if err == nil && !ok {
				return exitCode(protocol.ExitFailure)
			}
			return err
		},
	}
}

func writeFindings(p *display.Page, findings []finding) {
	colours := map[health]display.Colour{healthOK: display.Green, healthLimited: display.Yellow, healthBroken: display.Red}
	for _, f := range findings {
		p.Field(f.Name, display.In(colours[f.State], fmt.Sprintf("%-8s", f.State)), " ", f.Message)
		if f.Remedy != "" {
			p.Field("", strings.Repeat(" ", 9), display.In(display.Bold, f.Remedy))
		}
	}
}

func (a *app) examineStack(ctx context.Context) finding {
	const name = "stack"
	s, err := a.connect(ctx)
	if err != nil {
		return finding{name, healthBroken, err.Error(), "tenon up runs this host's stack in the foreground, with its log"}
	}
	defer s.Close()
	me, err := s.whoAmI(ctx)
	if err != nil {
		return finding{name, healthBroken, "NATS answers, and ledger-svc does not: " + err.Error(), "start ledger-svc, and read its log"}
	}
	where := s.config.URL
	if s.local != nil {
		where += ", home " + s.local.Dir
	}
	return finding{name, healthOK, fmt.Sprintf("%s; you are %s; the ledger has %s", where, me.Actor, display.Count(int64(me.Head), "event")), ""}
}

func examineContainment(s sandbox.Support) finding {
	const name = "containment"
	switch s.Level {
	case protocol.ContainmentFull:
		return finding{name, healthOK, "full: commands on this host get their own namespaces, under Landlock", ""}
	case protocol.ContainmentLandlock:
		return finding{name, healthLimited, "landlock: commands are contained, without namespaces of their own; " + s.Reason, s.Remedy}
	default:
		return finding{name, healthLimited, "none: agents and check commands are refused unless TENON_ALLOW_UNCONTAINED=1; " + s.Reason, s.Remedy}
	}
}

func examineGit() finding {
	path, err := exec.LookPath("git")
	if err != nil {
		return finding{"git", healthLimited, "not on PATH, so only folders that are not repositories can be workspaces", "install git"}
	}
	return finding{"git", healthOK, path, ""}
}

func examineAgents() finding {
	found := slices.DeleteFunc([]string{"claude", "codex", "aider"}, func(name string) bool {
		_, err := exec.LookPath(name)
		return err != nil
	})
	if len(found) == 0 {
		return finding{"agents", healthLimited, "none of claude, codex and aider is on PATH", "install one, or use any other command, or tenon run --model"}
	}
	return finding{"agents", healthOK, strings.Join(found, ", "), ""}
}

func examineKeys() finding {
	set := slices.DeleteFunc([]string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY"},
		func(name string) bool { return os.Getenv(name) == "" })
	if len(set) == 0 {
		return finding{"model keys", healthLimited, "no vendor's key is set in this shell, and a contained agent cannot use your own sign-in",
			"export ANTHROPIC_API_KEY or OPENAI_API_KEY, or register an endpoint with tenon model add"}
	}
	return finding{"model keys", healthOK, "set, but not tried: " + strings.Join(set, ", "), ""}
}

func examineTaskFile() finding {
	const name = "task file"
	f, err := findFolder("")
	if err != nil {
		return finding{name, healthBroken, err.Error(), "go to a folder that exists"}
	}
	file := shortPath(filepath.Join(f.path, starter.FileName))
	if _, err := os.Stat(file); err != nil {
		return finding{name, healthLimited, "there is no " + starter.FileName + " in " + f.path + ", so each run needs its own --check", "tenon init"}
	}
	spec, from, err := readSpec(file, taskfile.Task)
	if err == nil {
		// The command line may still say where the change comes from.
		if !proposes(spec) {
			spec.Drive = protocol.DriveManual
		}
		err = from.blame(spec.Validate())
	}
	if err != nil {
		return finding{name, healthBroken, err.Error(), "mend that line"}
	}
	return finding{name, healthOK, file + summary(spec), ""}
}
