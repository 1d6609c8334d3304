package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/platform/visible"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// takesCodes reports whether f is a terminal that knows colours and can erase a line.
func takesCodes(f *os.File) bool { return isTerminal(f) && os.Getenv("TERM") != "dumb" }

func inColour(f *os.File) bool { return takesCodes(f) && os.Getenv("NO_COLOR") == "" }

// pageOn returns a page that writes straight to f.
func pageOn(f *os.File) *display.Page { return display.New(f, inColour(f)) }

// print writes a command's answer on stdout: value with --json, and otherwise what text writes.
func (a *app) print(value any, text func(p *display.Page)) error {
	if a.json {
		return printJSON(value)
	}
	out := bufio.NewWriter(os.Stdout)
	text(display.New(out, inColour(os.Stdout)))
	return out.Flush()
}

func printJSON(value any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := os.Stdout.Write(visible.JSON(line.Bytes()))
	return err
}

// note writes a line of progress, which is no part of the answer, on stderr.
func note(parts ...any) { pageOn(os.Stderr).Line(parts...) }

// typed returns a tenon command as the caller must type it to reach the same deployment.
func (a *app) typed(command string) string {
	rest, ok := strings.CutPrefix(command, "tenon ")
	if !ok {
		return command
	}
	words := []string{"tenon"}
	for _, flag := range [][2]string{{"--home", a.homeDir}, {"--server", a.server}, {"--nkey", a.nkey}, {"--ca", a.ca}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	return display.Command(words...) + " " + rest
}
