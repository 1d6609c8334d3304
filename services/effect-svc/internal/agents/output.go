package agents

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"unicode"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	maxLine      = 8 << 20 // one JSON event can hold a whole file
	maxProgress  = 500
	maxClosing   = 4 << 10
	closingLines = 10
)

// Output turns what an agent prints into progress lines and closing words. Both are free of control characters.
// It shortens lines, so remove secrets before writing to it.
type Output struct {
	// Scrub removes the secrets that decoding brings back. Dir is the stage as the agent sees it. Set both before writing.
	Scrub func(text string) string
	Dir   string

	event    func(o *Output, line []byte) bool
	progress func(line string)

	mu             sync.Mutex
	stdout, stderr stream
	said           string
	failure        string
	pieces         []byte // of a message that is still arriving
	account        protocol.Account
}

// NewOutput reads the output of argv, as the user gave it. It calls progress for each line, never concurrently.
func NewOutput(argv []string, progress func(line string)) *Output {
	o := &Output{event: recipeFor(argv).event, progress: progress, Scrub: func(text string) string { return text }}
	o.stdout.output, o.stderr.output = o, o
	return o
}

// Stdout returns the writer for the agent's standard output.
func (o *Output) Stdout() io.Writer { return &o.stdout }

// Stderr returns the writer for the agent's standard error.
func (o *Output) Stderr() io.Writer { return &o.stderr }

// Ending is the agent's own account of its run. Nothing in it is evidence.
type Ending struct {
	Words   string // its last message, or else its last lines
	Failure string // the error that a known agent ended with, whatever its exit code
}

// Finish takes in any unfinished line, once the agent has ended.
func (o *Output) Finish() Ending {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stdout.endLine()
	o.stderr.endLine()
	o.endMessage()
	ending := Ending{Failure: clip(plain(o.failure), maxProgress)}
	for _, words := range []string{o.said, o.failure, strings.Join(o.stdout.tail, "\n"), strings.Join(o.stderr.tail, "\n")} {
		if ending.Words = clip(strings.TrimSpace(plain(words)), maxClosing); ending.Words != "" {
			break
		}
	}
	return ending
}

func (o *Output) show(text string) {
	for line := range strings.Lines(plain(text)) {
		if line = strings.TrimRight(line, " \t\n"); line != "" && o.progress != nil {
			o.progress(clip(line, maxProgress))
		}
	}
}

type stream struct {
	output *Output
	line   []byte
	tail   []string
}

func (s *stream) Write(data []byte) (int, error) {
	s.output.mu.Lock()
	defer s.output.mu.Unlock()
	for piece := range bytes.Lines(data) {
		s.line = append(s.line, piece[:min(len(piece), maxLine-len(s.line))]...)
		if piece[len(piece)-1] == '\n' {
			s.endLine()
		}
	}
	return len(data), nil
}

func (s *stream) endLine() {
	line, o := s.line, s.output
	s.line = s.line[:0]
	if s == &o.stdout && o.event != nil && o.event(o, line) {
		return
	}
	text := clip(strings.TrimRight(plain(string(line[:min(len(line), maxClosing)])), " \t\n"), maxProgress)
	if text == "" || text == codexStdinNotice {
		return
	}
	s.tail = append(s.tail[max(0, len(s.tail)-closingLines+1):], text)
	o.show(text)
}

// plain drops terminal escapes and control characters, other than newlines and tabs.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return -1
	}, escapes().ReplaceAllString(text, ""))
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
