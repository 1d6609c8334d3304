package cli

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/export"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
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
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			return a.export(ctx, conn, args[0])
		}),
	}
}

func (a *app) export(ctx context.Context, conn *connection.Conn, dir string) error {
	var done export.Progress
	shown := time.Now()
	err := export.Write(ctx, conn.Client, dir, func(p export.Progress) {
		done = p
		if time.Since(shown) >= progressEvery {
			terminal.Note(display.Number(int64(p.Events)), " of ", display.Count(int64(p.Total), "event"), ", ", display.Count(p.Blobs, "blob"))
			shown = time.Now()
		}
	})
	audit := display.Command("tenon", "audit", dir)
	switch {
	case errors.Is(err, export.ErrOccupied):
		return failure.Invalid("dir", "%v", err)
	case errors.Is(err, export.ErrBlobsLost):
		return failure.WithNext(err, audit)
	case err != nil:
		return err
	}
	return a.out.Print(struct {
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
