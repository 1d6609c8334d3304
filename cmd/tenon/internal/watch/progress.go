package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	// quietFor is how long a log that is not a terminal goes without a sign of life.
	quietFor = 30 * time.Second
	// answerWithin is how long Tenon may be silent before the status line says so.
	answerWithin = 3 * time.Second
	// drainFor bounds the wait for the last of the output, once the task has settled.
	drainFor = 2 * time.Second
)

// A Call returns a task once it is no longer running.
type Call func(context.Context) (protocol.Result, error)

// While calls wait, and until that returns shows on stderr what the task is doing, with or without its output.
func While(ctx context.Context, conn *connection.Conn, task protocol.TaskID, withOutput bool, wait Call) (result protocol.Result, err error) {
	background, stop := context.WithCancel(ctx)
	defer stop()
	settled := make(chan struct{})
	go func() {
		defer close(settled)
		result, err = wait(ctx)
	}()
	var chunks <-chan protocol.Chunk
	if withOutput {
		chunks = output(background, conn, task)
	}
	running := whileRunning(background, conn, task)

	live := display.NewLive(terminal.Page(os.Stderr))
	defer live.Close()
	began := time.Now()
	lastShown, try := began, 1
	var merged protocol.Hash
	var group, queue news
	var giveUp <-chan time.Time
	for settled := settled; settled != nil || chunks != nil; {
		select {
		case <-settled:
			if err != nil {
				return result, err
			}
			settled, giveUp = nil, time.After(drainFor)
		case <-giveUp:
			chunks = nil
		case chunk, more := <-chunks:
			if !more {
				chunks = nil
				break
			}
			live.Chunk(chunk)
			lastShown = time.Now()
		case r := <-running:
			if r.Tries > try && withOutput {
				try = r.Tries
				live.Note(fmt.Sprintf("try %d is under way", try))
			}
			if r.Merged != merged && r.Merged != "" {
				merged = r.Merged
				live.Note(display.MergedNote)
			}
			if note := display.GroupNote(r); group.is(note) {
				live.Note(note)
			}
			text := fmt.Sprintf("%s (%s)", display.Doing(r), time.Since(began).Round(time.Second))
			if columns := statusColumns(); columns > 0 {
				live.Status(text, columns)
			} else if queue.is(turnOf(r)) || time.Since(lastShown) > quietFor {
				live.Note(text)
				lastShown = time.Now()
			}
		}
	}
	return result, err
}

// statusColumns returns the width of the status line, or 0 if stderr cannot show one.
func statusColumns() int {
	columns, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || !terminal.TakesCodes(os.Stderr) {
		return 0
	}
	return columns
}

// output sends what a task prints. It ends quietly at an error, which the wait for the task reports too.
func output(ctx context.Context, conn *connection.Conn, task protocol.TaskID) <-chan protocol.Chunk {
	chunks := make(chan protocol.Chunk)
	go func() {
		defer close(chunks)
		for chunk, err := range conn.Output(ctx, task) {
			if err != nil {
				return
			}
			select {
			case chunks <- chunk:
			case <-ctx.Done():
			}
		}
	}()
	return chunks
}

// whileRunning sends a task each second, as long as it is running.
func whileRunning(ctx context.Context, conn *connection.Conn, task protocol.TaskID) <-chan protocol.Result {
	results := make(chan protocol.Result)
	go func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
			timed, cancel := context.WithTimeout(ctx, answerWithin)
			r, err := conn.Get(timed, task)
			cancel()
			if errors.Is(err, context.DeadlineExceeded) {
				r = protocol.Result{Status: protocol.StatusRunning, Message: "Tenon does not answer; still trying"}
			}
			if r.Status == protocol.StatusRunning {
				select {
				case results <- r:
				case <-ctx.Done():
				}
			}
		}
	}()
	return results
}
