package starter

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/folder"
)

// Create writes the task file that fits a folder, and returns its path. It never replaces one: the error is then
// [fs.ErrExist].
func Create(ctx context.Context, f folder.Folder) (plan Plan, file string, err error) {
	ignored, err := f.Ignored(ctx)
	if err != nil {
		return plan, "", err
	}
	plan = DetectFor(User{Getenv: os.Getenv, Root: os.DirFS("/")}, os.DirFS(f.Path), ignored...)
	file = filepath.Join(f.Path, FileName)
	return plan, file, createFile(file, plan.YAML())
}

func createFile(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
