package streams

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func answerAfter(delay time.Duration) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		select {
		case <-time.After(delay):
			return true, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

func TestAskHearsASlowServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if heard, err := Ask(t.Context(), answerAfter(3*Attempt)); !heard || err != nil {
			t.Error(heard, err)
		}
	})
}

func TestAskGivesUpOnASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := Ask(t.Context(), answerAfter(time.Hour))
		if took := time.Since(began); !errors.Is(err, context.DeadlineExceeded) || took < patience || took > patience+2*Attempt {
			t.Error(took, err)
		}
	})
}
