// Command tenon-audit is "tenon audit" alone: a small program that holds none of the runtime's code.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/tenon-runtime/tenon/audit"
)

const usage = `Usage: tenon-audit DIR [--key FILE] [--checkpoint FILE] [--json]

Checks the export in DIR, which "tenon export DIR" wrote.

  --key FILE          the ledger's public key, which must have signed the export
  --checkpoint FILE   an earlier checkpoint, whose events the export must begin with
  --json              print one JSON object

Exits with 0 if no rule is broken, 11 if one is, and 2 if the input cannot be used.
`

// The exit codes are those of tenon.
const (
	exitFailure = 1
	exitInvalid = 2
	exitAudit   = 11
)

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) int {
	dir, options, asJSON, err := parse(args)
	var report *audit.Report
	if err == nil {
		report, err = audit.Dir(context.Background(), dir, options)
	}
	code := exitInvalid
	switch {
	case errors.Is(err, flag.ErrHelp):
		code = 0
		_, err = io.WriteString(stdout, usage)
	case err != nil && asJSON:
		err = json.NewEncoder(stdout).Encode(map[string]string{"status": "invalid", "reason": "bad_request", "message": err.Error()})
	case err != nil:
		_, err = fmt.Fprintln(stderr, "tenon-audit:", err)
	default:
		code, err = show(report, asJSON, stdout)
	}
	if err != nil {
		return exitFailure
	}
	return code
}

func show(report *audit.Report, asJSON bool, stdout io.Writer) (code int, err error) {
	if !report.OK {
		code = exitAudit
	}
	if asJSON {
		return code, json.NewEncoder(stdout).Encode(report)
	}
	_, err = io.WriteString(stdout, report.String())
	return code, err
}

func parse(args []string) (dir string, options audit.Options, asJSON bool, err error) {
	flags := flag.NewFlagSet("tenon-audit", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("key", "", file(&options.KeyFile))
	flags.Func("checkpoint", "", file(&options.CheckpointFile))
	flags.BoolVar(&asJSON, "json", false, "")
	// Flags may stand on either side of the folder.
	if err = flags.Parse(args); err == nil && flags.NArg() > 0 {
		dir = flags.Arg(0)
		err = flags.Parse(flags.Args()[1:])
	}
	if err == nil && (dir == "" || flags.NArg() > 0) {
		err = errors.New("name one folder, which holds an export")
	}
	if err != nil {
		err = fmt.Errorf("%w; see tenon-audit --help", err)
	}
	return dir, options, asJSON, err
}

// file refuses an empty name, such as an unset variable gives, since that would quietly leave the audit unanchored.
func file(path *string) func(string) error {
	return func(value string) error {
		if *path = value; value == "" {
			return errors.New("name a file")
		}
		return nil
	}
}
