package terminal

import (
	"bufio"
	"context"
	"os"
	"strings"
)

// Attended reports whether a person can both see a question and answer it.
func Attended() bool { return Is(os.Stdin) && Is(os.Stdout) }

// A Keyboard reads a person's answers. It reads ahead, so one dialogue uses one keyboard.
type Keyboard struct{ in *bufio.Reader }

// NewKeyboard returns a keyboard on stdin.
func NewKeyboard() Keyboard { return Keyboard{bufio.NewReader(os.Stdin)} }

// Ask shows a prompt and returns the next line. After Ctrl-C or the end of input, it ends the prompt's line and
// returns false.
func (k Keyboard) Ask(ctx context.Context, prompt ...any) (answer string, answered bool) {
	p := Page(os.Stdout)
	p.Prompt(prompt...)
	lines := make(chan string, 1)
	go func() {
		defer close(lines)
		if line, err := k.in.ReadString('\n'); err == nil {
			lines <- strings.TrimSpace(line)
		}
	}()
	select {
	case answer, answered = <-lines:
	case <-ctx.Done():
	}
	if !answered {
		p.Line()
	}
	return answer, answered
}

// Confirm asks until the answer is yes or no. Enter means yes, and no answer means no.
func (k Keyboard) Confirm(ctx context.Context, prompt ...any) bool {
	for {
		answer, answered := k.Ask(ctx, prompt...)
		if !answered {
			return false
		}
		switch strings.ToLower(answer) {
		case "", "y", "yes":
			return true
		case "n", "no":
			return false
		}
	}
}
