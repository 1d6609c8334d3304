package gitrepo

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Config is a repository's settings, from every level.
type Config struct {
	Values map[string]string // by the name that git config --list prints; the last value wins
	Files  []string          // every file whose editing or creation could change Values
}

// Config asks git for the repository's settings.
func (r Repo) Config(ctx context.Context) (Config, error) {
	out, err := r.Run(ctx, nil, "config", "--list", "--show-origin", "-z")
	if err != nil {
		return Config{}, err
	}
	config := Config{Values: map[string]string{}, Files: []string{
		filepath.Join(r.CommonDir, "config"), filepath.Join(r.GitDir, "config.worktree"),
		filepath.Join(r.GitDir, "HEAD"), // an include can depend on the branch
		cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), expand("~/.gitconfig", "")), userFile("config"),
		cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"),
	}}
	for pair := range slices.Chunk(Fields(out), 2) {
		name, value, hasValue := strings.Cut(pair[len(pair)-1], "\n")
		if !hasValue {
			value = "true"
		}
		config.Values[name] = value
		if file, ok := strings.CutPrefix(pair[0], "file:"); ok {
			file = expand(file, r.Top)
			config.Files = append(config.Files, file)
			if strings.HasPrefix(name, "include") {
				config.Files = append(config.Files, expand(value, filepath.Dir(file)))
			}
		}
	}
	slices.Sort(config.Files)
	config.Files = slices.Compact(config.Files)
	return config, nil
}

// On reports whether a setting is present and not false.
func (c Config) On(name string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(c.Values[name]))
}

// Identity returns the configured author, or Tenon's own.
func (c Config) Identity() (name, email string) {
	return cmp.Or(c.Values["user.name"], "Tenon"), cmp.Or(c.Values["user.email"], "tenon@localhost")
}

// ExcludeFiles returns the ignore files that apply to the whole repository, the weaker first.
func (r Repo) ExcludeFiles(c Config) []string {
	global := userFile("ignore")
	if path, ok := c.Values["core.excludesfile"]; ok {
		global = expand(path, r.Top)
	}
	return []string{global, filepath.Join(r.CommonDir, "info", "exclude")}
}

func userFile(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), expand("~/.config", "")), "git", name)
}

func expand(path, from string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join("/", os.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(from, path)
}
