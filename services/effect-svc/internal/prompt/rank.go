package prompt

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"
)

func (in Input) writable(path string) bool { return in.Writable == nil || in.Writable(path) }

// rank orders all files by how likely the model is to need them: those that the task names by path, then by base name,
// then the writable ones, then the rest. Within each, neighbours of named files and then small files come first.
func rank(in Input) []string {
	named := mentions(in)
	near := map[string]bool{}
	type ranked struct {
		File
		tier int
	}
	files := make([]ranked, len(in.Files))
	for i, f := range in.Files {
		files[i] = ranked{f, 6}
		switch {
		case named[f.Path]:
			files[i].tier, near[path.Dir(f.Path)] = 0, true
		case named[path.Base(f.Path)]:
			files[i].tier, near[path.Dir(f.Path)] = 1, true
		case in.writable(f.Path):
			files[i].tier = 4
		}
	}
	for i, f := range files {
		if f.tier > 1 && near[path.Dir(f.Path)] {
			files[i].tier--
		}
	}
	slices.SortFunc(files, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(a.Size, b.Size), cmp.Compare(a.Path, b.Path))
	})
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return paths
}

// mentions returns the words of the task that could be paths, and each one's tails: a check's output often names a file
// by its absolute path in a stage.
func mentions(in Input) map[string]bool {
	texts := append([]string{in.Objective}, in.Criteria...)
	for _, f := range in.Failures {
		texts = append(texts, f.Name, ends(f.Output, maxFailure))
	}
	words := strings.FieldsFunc(strings.Join(texts, " "), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("./_-+@", r)
	})
	named := map[string]bool{}
	for _, word := range words {
		for word = strings.TrimRight(word, "."); word != ""; _, word, _ = strings.Cut(word, "/") {
			named[word] = true
		}
	}
	return named
}
