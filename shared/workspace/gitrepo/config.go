package gitrepo

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// optional marks a path that counts only if its file exists.
const optional = ":(optional)"

// Setting is one line of a configuration. Its name is as git config --list prints it.
type Setting struct{ Name, Value string }

// Settings are in the order in which git reads them.
type Settings []Setting

// Encode returns the settings as a file. No name or value can add a setting to it.
func (settings Settings) Encode() (text []byte) {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for _, setting := range settings {
		section, subsection, key := setting.Parts()
		if subsection != "" {
			section += ` "` + quote(subsection) + `"`
		}
		text = fmt.Appendf(text, "[%s]\n\t%s = \"%s\"\n", section, key, quote(setting.Value))
	}
	return text
}

// Parts splits a name such as filter.lfs.clean. One such as core.eol has no subsection.
func (s Setting) Parts() (section, subsection, key string) {
	section, rest, _ := strings.Cut(s.Name, ".")
	if dot := strings.LastIndex(rest, "."); dot >= 0 {
		return section, rest[:dot], rest[dot+1:]
	}
	return section, "", rest
}

// Config is a repository's settings, from every level.
type Config struct {
	Settings Settings
	Values   map[string]string // by name; the last value wins

	// The user's own ignore and attributes files, which need not exist.
	ExcludesFile, AttributesFile string

	Files []string // every file whose editing or creation could change the rest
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
		cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), inHome(".gitconfig")), userFile("config"),
		cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"),
	}}
	for pair := range slices.Chunk(Fields(out), 2) {
		name, value, hasValue := strings.Cut(pair[len(pair)-1], "\n")
		if !hasValue {
			value = "true"
		}
		config.Settings = append(config.Settings, Setting{name, value})
		config.Values[name] = value
		if file, ok := strings.CutPrefix(pair[0], "file:"); ok {
			file = absolute(file, r.Top)
			config.Files = append(config.Files, file)
			// An include that git cannot expand is one that it has not followed.
			if strings.HasPrefix(name, "include") {
				included, _ := r.expand(ctx, strings.TrimPrefix(value, optional), filepath.Dir(file))
				config.Files = append(config.Files, included)
			}
		}
	}
	if config.ExcludesFile, err = r.path(ctx, &config, "core.excludesfile", userFile("ignore")); err != nil {
		return Config{}, err
	}
	if config.AttributesFile, err = r.path(ctx, &config, "core.attributesfile", userFile("attributes")); err != nil {
		return Config{}, err
	}
	slices.Sort(config.Files)
	config.Files = slices.Compact(config.Files)
	return config, nil
}

// path returns the file that a setting names. It adds the optional ones to config.Files, since git would not
// name one that is missing.
func (r Repo) path(ctx context.Context, config *Config, name, unset string) (string, error) {
	for _, setting := range slices.Backward(config.Only(name)) {
		value, isOptional := strings.CutPrefix(setting.Value, optional)
		path, err := r.expand(ctx, value, r.Top)
		if err != nil || !isOptional {
			return path, err
		}
		config.Files = append(config.Files, path)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return unset, nil
}

// expand asks git what a path such as ~user/x or %(prefix)/x stands for. A relative one starts in from.
func (r Repo) expand(ctx context.Context, value, from string) (string, error) {
	if filepath.IsAbs(value) {
		return value, nil
	}
	path, err := r.Line(ctx, nil, "config", "--file", os.DevNull, "--type=path", "--default="+value, "--get", "tenon.path")
	return absolute(path, from), err
}

// Only returns the settings with these names.
func (c Config) Only(names ...string) (settings Settings) {
	for _, setting := range c.Settings {
		if slices.Contains(names, setting.Name) {
			settings = append(settings, setting)
		}
	}
	return settings
}

// On reports whether a setting is present and not false.
func (c Config) On(name string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(c.Values[name]))
}

// Identity returns the configured author, or Tenon's own.
func (c Config) Identity() Settings {
	return Settings{
		{"user.name", cmp.Or(c.Values["user.name"], "Tenon")},
		{"user.email", cmp.Or(c.Values["user.email"], "tenon@localhost")},
	}
}

// Format returns the settings that another repository needs to read this one's objects.
func (c Config) Format() Settings {
	return append(Settings{{"core.repositoryformatversion", "1"}}, c.Only("extensions.objectformat")...)
}

func (c Config) newHash() hash.Hash {
	if c.Values["extensions.objectformat"] == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// BlobID returns the id that content has if it is stored as it is.
func (c Config) BlobID(content []byte) string {
	sum := c.newHash()
	sum.Write(fmt.Appendf(nil, "blob %d\x00", len(content)))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

// Conversions returns the settings that, with the attributes, decide what git stores for a file.
func (c Config) Conversions() Settings {
	return c.Only("core.autocrlf", "core.eol", "core.checkroundtripencoding", "core.filemode", "core.symlinks",
		"core.ignorecase", "core.precomposeunicode", "core.protecthfs", "core.protectntfs")
}

func userFile(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), inHome(".config")), "git", name)
}

func inHome(name string) string { return filepath.Join("/", os.Getenv("HOME"), name) }

func absolute(path, from string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(from, path)
}
