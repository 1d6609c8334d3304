package harness

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// FilesWith returns the files below some folders whose name or content has a secret, plain or in base64.
func FilesWith(t testing.TB, secret string, dirs ...string) []string {
	t.Helper()
	found, err := Search(secret, dirs...)
	Must(t, err)
	return found
}

// Search is [FilesWith] for a goroutine that may not end the test.
func Search(secret string, dirs ...string) (found []string, _ error) {
	forms := [][]byte{[]byte(secret)}
	for offset := range 3 {
		// The first and the last group also depend on what stands around the secret.
		coded := base64.RawStdEncoding.EncodeToString([]byte(strings.Repeat(" ", offset) + secret))
		forms = append(forms, []byte(coded[4:len(coded)-4]))
	}
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			var data []byte
			if err == nil && entry.Type().IsRegular() {
				data, err = os.ReadFile(path)
			}
			if strings.Contains(path, secret) || slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Contains(data, form) }) {
				found = append(found, path)
			}
			if errors.Is(err, fs.ErrNotExist) && path != dir { // a running stack has just removed it
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
