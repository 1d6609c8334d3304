package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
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

// watch calls wait, and until that returns shows on stderr what the task is doing, with or without its output.
func watch(ctx context.Context, s *session, task protocol.TaskID, withOutput bool,
	wait func(context.Context) (protocol.Result, error),
) (result protocol.Result, err error) {
	background, stop := context.WithCancel(ctx)
	defer stop()
	settled := make(chan struct{})
	go func() {
		defer close(settled)
		result, err = wait(ctx)
	}()
	var chunks <-chan protocol.Chunk
	if withOutput {
		chunks = s.output(background, task)
	}
	running := s.whileRunning(background, task)

	live := display.NewLive(pageOn(os.Stderr))
	defer live.Close()
	began := time.Now()
	lastShown, try := began, 1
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
			text := fmt.Sprintf("%s (%s)", display.Doing(r), time.Since(began).Round(time.Second))
			if columns, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && columns > 0 && takesCodes(os.Stderr) {
				live.Status(text, columns)
			} else if time.Since(lastShown) > quietFor {
				live.Note(text)
				lastShown = time.Now()
			}
		}
	}
	return result, err
}

// output sends what a task prints. It ends quietly at an error, which the wait for the task reports too.
func (s *session) output(ctx context.Context, task protocol.TaskID) <-chan protocol.Chunk {
	chunks := make(chan protocol.Chunk)
	go func() {
		defer close(chunks)
		for chunk, err := range s.Output(ctx, task) {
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
func (s *session) whileRunning(ctx context.Context, task protocol.TaskID) <-chan protocol.Result {
	results := make(chan protocol.Result)
	go func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
			timed, cancel := context.WithTimeout(ctx, answerWithin)
			r, err := s.Get(timed, task)
			if cancel(); errors.Is(err, context.DeadlineExceeded) {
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
