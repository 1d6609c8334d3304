package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"syscall"
)

// CheckStage refuses a repository whose settings would have the agent run a program, if that cannot be turned off.
// opencode loads a repository's plugins even with --pure and OPENCODE_DISABLE_PROJECT_CONFIG.
func CheckStage(argv []string, stage fs.FS) error {
	if len(argv) == 0 || path.Base(argv[0]) != "opencode" {
		return nil
	}
	for _, dir := range opencodeFolders(argv) {
		if name := opencodePlugin(stage, dir); name != "" {
			return fmt.Errorf("opencode would run the repository's plugins, which it cannot be told to leave off (see %.200q); "+
				"take them out of the repository, or use another agent", name)
		}
	}
	return nil
}

// opencodeFolders lists where opencode looks for a repository's files, nearest first.
func opencodeFolders(argv words) (dirs []string) {
	for dir := path.Clean(argv.value("--dir")); fs.ValidPath(dir) && dir != "."; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return append(dirs, ".")
}

// opencodePlugin names a file in dir that is a plugin, lists one, or cannot be seen not to.
func opencodePlugin(stage fs.FS, dir string) string {
	for _, folder := range []string{".opencode/plugin", ".opencode/plugins"} {
		entries, err := fs.ReadDir(stage, path.Join(dir, folder))
		if err != nil && !absent(err) {
			return path.Join(dir, folder)
		}
		for _, entry := range entries {
			if ext := path.Ext(entry.Name()); ext == ".js" || ext == ".ts" {
				return path.Join(dir, folder, entry.Name())
			}
		}
	}
	for _, file := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
		if name := path.Join(dir, file); mayListPlugins(stage, name) {
			return name
		}
	}
	return ""
}

func mayListPlugins(stage fs.FS, name string) bool {
	info, err := fs.Stat(stage, name)
	if err != nil || info.Size() > maxSettings {
		return !absent(err)
	}
	data, err := fs.ReadFile(stage, name)
	var files reader
	config := files.parseJSON(name, data)
	old, _ := config["plugin"].([]any)
	current, _ := config["plugins"].([]any)
	return err != nil || files.err != nil || len(old)+len(current) > 0
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }
