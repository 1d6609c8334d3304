package worker

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestResultsAreBoundedAndNoneGoesWhileItIsUsed(t *testing.T) {
	const size = 100 << 10
	store := results{dir: t.TempDir(), room: size * 3 / 2}
	hold := func(key string, bytes int, failure error) (*result, error) {
		r, err := store.hold(t.Context(), key)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(r.close)
		return r, r.make(t.Context(), store.room, func(draft string) (contents, error) {
			return contents{}, errors.Join(failure, os.WriteFile(filepath.Join(draft, "file"), make([]byte, bytes), 0o600))
		})
	}
	for i, key := range []string{"used", "old", "new"} {
		r, err := hold(key, size, nil)
		at := time.Now().Add(time.Duration(i-10) * time.Hour)
		if err := errors.Join(err, os.Chtimes(r.lock.Name(), at, at)); err != nil {
			t.Fatal(err)
		}
		if key != "used" {
			r.close()
		}
	}
	failed, failure := hold("failed", 1, errors.New("exit 1"))
	huge, tooLarge := hold("huge", 2*size, nil)
	if failure == nil || tooLarge == nil {
		t.Fatalf("the errors are %v and %v", failure, tooLarge)
	}
	failed.close()
	huge.close()

	if err := store.sweep(); err != nil {
		t.Fatal(err)
	}
	for key, kept := range map[string]bool{"used": true, "new": true, "old": false, "failed": false, "huge": false} {
		files, _ := filepath.Glob(filepath.Join(store.dir, key+"*"))
		if _, made := (&result{dir: filepath.Join(store.dir, key)}).read(); made != kept || !kept && files != nil {
			t.Errorf("%s: made is %t, with the files %q", key, made, files)
		}
	}
}
