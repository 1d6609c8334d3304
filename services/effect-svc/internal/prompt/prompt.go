// Package prompt compiles what a model is told about a task. The same input gives the same bytes, within a token limit,
// with a trace of what went in and what was left out.
package prompt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	// defaultLimit leaves room for the reply in a context window of 32,768 tokens.
	defaultLimit = 24_000
	maxFailure   = 8 << 10 // bytes of one failure's output
	maxListing   = 8 << 10 // bytes of the list of files that are not shown
	maxTraced    = 100     // left-out files that the trace names one by one
	maxName      = 400
	maxReads     = 2000
)

// File is a regular file of the workspace.
type File struct {
	Path string
	Size int64
}

// Failure is one thing that went wrong in an earlier try.
type Failure struct{ Name, Output string }

// Input is all that a context may hold.
type Input struct {
	Objective string
	Revision  string    // what a reviewer asks about a change that Files already hold
	Criteria  []string  // each frozen check, in words
	Failures  []Failure // the most recent first
	Required  []string  // paths that must go in whole
	Optional  []string  // paths that go in if they fit. With neither list, Compile chooses from Files.
	Files     []File    // in any order
	Writable  func(path string) bool
	Read      func(path string) ([]byte, error) // is given only paths from Files
	Limit     int64                             // tokens; 0 means defaultLimit
}

// Compiled is a context, ready to send.
type Compiled struct {
	Text   string
	Tokens int64 // estimated
	Limit  int64
	Trace  []protocol.ContextItem
	// Files has every path of the workspace: with its bytes if the model was shown it, and else with nil.
	Files map[string][]byte
}

// RequiredError says that a required item is missing or does not fit. No call may be made.
type RequiredError struct{ Item, Why string }

func (e *RequiredError) Error() string {
	return fmt.Sprintf("the model's context needs %s, but %s", e.Item, e.Why)
}

// Compile builds the context. With a *RequiredError it still returns the trace so far.
func Compile(in Input) (Compiled, error) {
	c := &compiler{in: in, sizes: map[string]int64{}, tried: map[string]bool{}}
	c.out = Compiled{Limit: cmp.Or(in.Limit, defaultLimit), Files: map[string][]byte{}}
	for _, f := range in.Files {
		c.sizes[f.Path], c.out.Files[f.Path] = f.Size, nil
	}
	if err := c.addRequired(); err != nil {
		return Compiled{Limit: c.out.Limit, Trace: c.out.Trace}, err
	}
	c.optional = true
	c.addFailures()
	ranked := rank(in)
	chosen := in.Optional
	if len(in.Required)+len(in.Optional) == 0 {
		chosen = ranked
	}
	c.reserved = min(modelapi.Tokens(maxListing), c.room()/10)
	c.addOptional(chosen)
	c.reserved = 0
	c.addListing(ranked)
	c.out.Text = c.text.String()
	c.out.Tokens = modelapi.Tokens(int64(c.text.Len()))
	return c.out, nil
}

type compiler struct {
	in       Input
	out      Compiled
	text     strings.Builder
	sizes    map[string]int64
	tried    map[string]bool
	reads    int
	reserved int64 // tokens kept for the list of other files
	optional bool  // all required items are in
}

func (c *compiler) room() int64 {
	return c.out.Limit - c.reserved - modelapi.Tokens(int64(c.text.Len()))
}

func (c *compiler) noRoom(tokens int64) string {
	return fmt.Sprintf("it takes about %d tokens, and %d of %d are left", tokens, c.room(), c.out.Limit)
}

// add appends a section if it fits, and else says why not.
func (c *compiler) add(kind, name, section string) (why string) {
	section += "\n"
	tokens := modelapi.Tokens(int64(len(section)))
	if tokens > c.room() {
		why = c.noRoom(tokens)
	} else {
		c.text.WriteString(section)
	}
	c.trace(kind, name, tokens, why)
	return why
}

func (c *compiler) trace(kind, name string, tokens int64, why string) {
	c.out.Trace = append(c.out.Trace, protocol.ContextItem{
		Kind: kind, Name: ends(name, maxName), Tokens: int(tokens), Required: !c.optional, Included: why == "", Why: why,
	})
}

// addFailures lets failures take half of what is left, so that there is still room for the files that they name.
func (c *compiler) addFailures() {
	c.reserved = c.room() / 2
	for _, f := range c.in.Failures {
		section := "# An earlier try failed and was discarded: " + f.Name + "\n\n" + fenced(ends(f.Output, maxFailure))
		if c.add("failure", f.Name, section) == "" && len(f.Output) > maxFailure {
			c.out.Trace[len(c.out.Trace)-1].Why = fmt.Sprintf("cut to %d of its %d bytes", maxFailure, len(f.Output))
		}
	}
	c.reserved = 0
}

func (c *compiler) addRequired() error {
	if strings.TrimSpace(c.in.Objective) == "" {
		c.trace("objective", "", 0, "the task has none")
		return &RequiredError{"an objective", "the task has none; give it one"}
	}
	if why := c.add("objective", "", "# Objective\n\n"+c.in.Objective+"\n"); why != "" {
		return &RequiredError{"the objective", why + "; shorten it"}
	}
	if c.in.Revision != "" {
		if why := c.add("comment", "", c.in.Revision); why != "" {
			return &RequiredError{"the comment", why + "; shorten it"}
		}
	}
	if len(c.in.Criteria) > 0 {
		if why := c.add("criteria", "", "# Checks that must pass\n\n- "+strings.Join(c.in.Criteria, "\n- ")+"\n"); why != "" {
			return &RequiredError{"the checks", why + "; shorten them"}
		}
	}
	for _, path := range c.in.Required {
		if why := c.addFile(path); why != "" {
			return &RequiredError{fmt.Sprintf("the file %q", path), why + "; require other files"}
		}
	}
	return nil
}

func (c *compiler) addOptional(paths []string) {
	leftOut := 0
	for _, path := range paths {
		if c.addFile(path) == "" {
			continue
		}
		if leftOut++; leftOut > maxTraced {
			c.out.Trace = c.out.Trace[:len(c.out.Trace)-1]
		}
	}
	if leftOut > maxTraced {
		c.trace("file", fmt.Sprintf("%d more files", leftOut-maxTraced), 0, "they do not fit, or are not readable text")
	}
}

func (c *compiler) addFile(path string) (why string) {
	if c.tried[path] {
		return ""
	}
	c.tried[path] = true
	data, why := c.read(path)
	if why != "" {
		c.trace("file", path, modelapi.Tokens(c.sizes[path]), why)
		return why
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	if why = c.add("file", path, "# File "+c.label(path)+"\n\n"+fenced(text)); why == "" {
		c.out.Files[path] = append([]byte{}, data...)
	}
	return why
}

func (c *compiler) read(path string) (data []byte, why string) {
	size, exists := c.sizes[path]
	switch {
	case !exists:
		return nil, "it is not a file of the workspace"
	case !showable(path):
		return nil, "its name is not plain text"
	case modelapi.Tokens(size) > c.room():
		return nil, c.noRoom(modelapi.Tokens(size))
	case c.reads == maxReads:
		return nil, fmt.Sprintf("%d files were read before it", maxReads)
	}
	c.reads++
	data, err := c.in.Read(path)
	if err != nil {
		return nil, "it cannot be read"
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, "it is not UTF-8 text"
	}
	return data, ""
}

func (c *compiler) label(path string) string {
	if c.in.writable(path) {
		return path
	}
	return path + " (read-only)"
}

func (c *compiler) addListing(ranked []string) {
	hidden := slices.DeleteFunc(slices.Clone(ranked), func(path string) bool { return c.out.Files[path] != nil || !showable(path) })
	if len(hidden) == 0 {
		return
	}
	listing := fmt.Sprintf("# %d files are not shown, among them\n\n", len(hidden))
	for _, path := range hidden {
		line := c.label(path) + "\n"
		if size := len(listing) + len(line) + 1; size > maxListing || modelapi.Tokens(int64(size)) > c.room() {
			break
		}
		listing += line
	}
	c.add("file", "(the names of other files)", listing)
}

func showable(path string) bool { return utf8.ValidString(path) && !strings.ContainsAny(path, "\r\n") }

// fenced quotes text in a fence that nothing in it can close.
func fenced(text string) string {
	longest, run := 2, 0
	for _, b := range []byte(text) {
		if run++; b != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return fence + "\n" + text + fence + "\n"
}

// ends keeps the start and the end of a long output, where compilers and test runners put what matters.
func ends(text string, limit int) string {
	if len(text) > limit {
		text = fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:])
	}
	return strings.ToValidUTF8(text, "?")
}
