package cli

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/export"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const progressEvery = time.Second

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export DIR",
		Short: "Write the ledger, its blobs and a signed checkpoint to a folder",
		Long: `Write the ledger, its blobs and a signed checkpoint to DIR, which must be new or empty.
Tasks go on meanwhile. An export is both the backup and what an auditor reads. It holds no
private key, but it does hold changed files, prompts and the output of commands.`,
		Example: "  tenon export backup && tenon audit backup",
		Args:    takes("DIR"), ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error { return a.export(ctx, s, args[0]) }),
	}
}

func (a *app) export(ctx context.Context, s *session, dir string) error {
	var done export.Progress
	shown := time.Now()
	err := export.Write(ctx, s.Client, dir, func(p export.Progress) {
		if done = p; time.Since(shown) >= progressEvery {
			note(display.Number(int64(p.Events)), " of ", display.Count(int64(p.Total), "event"), ", ", display.Count(p.Blobs, "blob"))
			shown = time.Now()
		}
	})
	audit := display.Command("tenon", "audit", dir)
	switch {
	case errors.Is(err, export.ErrOccupied):
		return invalid("dir", "%v", err)
	case errors.Is(err, export.ErrBlobsLost):
		return withNext(err, audit)
	case err != nil:
		return err
	}
	return a.print(struct {
		Export string       `json:"export"`
		Events protocol.Seq `json:"events"`
		Blobs  int          `json:"blobs"`
		Bytes  int64        `json:"bytes"`
	}{dir, done.Events, done.Blobs, done.Bytes}, func(p *display.Page) {
		p.Line("Exported ", display.Count(int64(done.Events), "event"), " and ", display.Count(done.Blobs, "blob"), " to ", dir, ".")
		p.Line("Keep a copy of ", filepath.Join(dir, "checkpoint"), " elsewhere: with it, a later audit proves that history only grew.")
		p.Next(audit)
	})
}
