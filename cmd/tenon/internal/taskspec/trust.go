package taskspec

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/folder"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A file that came with a clone, or that an agent wrote, must not reach the network by itself. So the setup in a
// folder's own task file counts only once the user has said yes to it.

// trustFile returns the file in the home that holds the setup which the user last allowed for a folder.
func trustFile(options *connection.Options, f folder.Folder) (string, error) {
	h, err := options.Home()
	if err != nil {
		return "", err
	}
	return filepath.Join(h.Dir, "trusted", protocol.HashOf([]byte(folder.WithoutLinks(f.Path))).Hex()), nil
}

func trustText(steps []protocol.SetupStep) string {
	text, _ := json.Marshal(steps) // lists of text have an encoding
	return string(protocol.HashOf(text)) + "\n"
}

// Trust remembers the user's yes to a folder's setup, in place of any earlier one.
func Trust(options *connection.Options, f folder.Folder, steps []protocol.SetupStep) error {
	file, err := trustFile(options, f)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(file, []byte(trustText(steps)))
}

// needTrust asks for the user's yes to the setup of the folder's own file, unless it is remembered.
func (d *Draft) needTrust(ctx context.Context, options *connection.Options) error {
	if !d.ownFile || len(d.Spec.Setup) == 0 {
		return nil
	}
	file, err := trustFile(options, d.Folder)
	if err != nil {
		return err
	}
	if said, _ := os.ReadFile(file); string(said) == trustText(d.Spec.Setup) { // no file is no yes
		return nil
	}
	if terminal.Attended() && askTrust(ctx, d.File, d.Spec.Setup) {
		return Trust(options, d.Folder, d.Spec.Setup)
	}
	next := "tenon trust"
	if d.Folder.Named {
		next += " -C " + display.Command(folder.ShortPath(d.Folder.Path))
	}
	return failure.WithNext(d.Blame(failure.Invalid("setup", "is new or has changed, and can reach the network, so it needs your yes; read it first")), next)
}

func askTrust(ctx context.Context, file string, steps []protocol.SetupStep) bool {
	p := terminal.Page(os.Stdout)
	p.Line(file, " has a setup that you have not yet allowed:")
	p.Line()
	display.Steps(p, steps)
	p.Line()
	answer, _ := terminal.NewKeyboard().Ask(ctx, display.In(display.Bold, "Allow it?"), " y allows it until it changes, anything else does not: ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}
