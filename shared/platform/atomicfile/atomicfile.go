// Package atomicfile writes small private files so that a crash leaves the old content or the new. It is not API.
package atomicfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
)

// Write makes data the content of path, readable by its owner alone. It does nothing if that is so already.
func Write(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return publish(path, data, os.Rename)
}

// Create is like [Write], but fails with an error that is [os.ErrExist] rather than replace a file.
func Create(path string, data []byte) error { return publish(path, data, os.Link) }

func publish(path string, data []byte, place func(from, to string) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := place(f.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
