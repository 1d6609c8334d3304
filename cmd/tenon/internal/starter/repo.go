package starter

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

const (
	// maxManifestBytes is how much of a file is read.
	maxManifestBytes = 1 << 20
	// maxEntries bounds the search for the project's files.
	maxEntries = 200_000
)

// A repo is a project's folder.
type repo struct {
	fsys    fs.FS
	ignored map[string]bool
	// files are the project's own: neither ignored nor installed.
	files []string
}

func newRepo(fsys fs.FS, ignored []string) repo {
	r := repo{fsys: fsys, ignored: map[string]bool{}}
	for _, name := range ignored {
		r.ignored[name] = true
	}
	r.files = r.walk(r.installed)
	return r
}

// walk lists the files that are not ignored, outside the folders that skip names.
func (r repo) walk(skip func(dir string) bool) (files []string) {
	seen := 0
	_ = fs.WalkDir(r.fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		seen++
		switch {
		case seen > maxEntries:
			return fs.SkipAll
		case err != nil || name == ".":
		case entry.IsDir() && (r.ignored[name] || entry.Name() == ".git" || skip(name)):
			return fs.SkipDir
		case !entry.IsDir() && !r.ignored[name]:
			files = append(files, name)
		}
		return nil
	})
	return files
}

// installed recognises a folder that a tool has filled, whether or not git ignores it.
func (r repo) installed(dir string) bool {
	return slices.Contains([]string{"node_modules", "site-packages"}, path.Base(dir)) ||
		r.has(dir+"/pyvenv.cfg", dir+"/CACHEDIR.TAG")
}

// present returns the names that exist, ignored or not.
func (r repo) present(names ...string) []string {
	return only(names, func(name string) bool {
		_, err := fs.Stat(r.fsys, name)
		return err == nil
	})
}

func (r repo) has(names ...string) bool { return len(r.present(names...)) > 0 }

// ignoredOf returns the names that exist and that git ignores. A stage has them only as deps.
func (r repo) ignoredOf(names ...string) []string {
	return only(r.present(names...), func(name string) bool {
		for ; name != "."; name = path.Dir(name) {
			if r.ignored[name] {
				return true
			}
		}
		return false
	})
}

// find lists the project's own files that the patterns match.
func (r repo) find(patterns ...string) (found []string) {
	for _, pattern := range patterns {
		found = append(found, only(r.files, matcher(pattern))...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// used returns the patterns that cover one of the project's own files.
func (r repo) used(patterns ...string) []string { return only(patterns, r.covers) }

func (r repo) covers(pattern string) bool { return coversAny(pattern, r.files) }

// coversAny reports whether a pattern matches one of the files, or a folder above one.
func coversAny(pattern string, files []string) bool {
	return slices.ContainsFunc(files, matcher(strings.TrimSuffix(pattern, "/**")+"/**"))
}

var wildcard = lazy.Regexp(`\[[^]]*]|\{.*}|[*?/\\]`)

// matcher first looks for the plain parts of a pattern, which is many times quicker than matching each name.
func matcher(pattern string) func(string) bool {
	parts := only(wildcard().Split(pattern, -1), func(part string) bool { return part != "" })
	return func(name string) bool {
		for _, part := range parts {
			if !strings.Contains(name, part) {
				return false
			}
		}
		return doublestar.MatchUnvalidated(pattern, name)
	}
}

// text returns the start of a file, without a byte order mark and with plain newlines.
func (r repo) text(name string) string {
	if info, err := fs.Stat(r.fsys, name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := r.fsys.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	data, _ := io.ReadAll(io.LimitReader(f, maxManifestBytes))
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
}

func (r repo) mentions(word string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(r.text(name), word) })
}

// only returns a new list of the names that keep accepts.
func only(names []string, keep func(string) bool) []string {
	var kept []string
	for _, name := range names {
		if keep(name) {
			kept = append(kept, name)
		}
	}
	return kept
}
