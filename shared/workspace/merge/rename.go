package merge

import (
	"cmp"
	"path"
	"slices"
)

// Limits on one call of Renames.
const (
	// maxRenamePairs is git's limit. Beyond it, files pair only by hash or by name.
	maxRenamePairs = 7000 * 7000
	// maxRenameBytes bounds the text that is read.
	maxRenameBytes = 256 << 20
	// maxRenameSteps bounds the chunks that are compared, to a few seconds' worth.
	maxRenameSteps = 1_000_000_000
)

// Git's figures.
const (
	fullScore     = 60000
	renameScore   = fullScore / 2
	sameNameScore = fullScore * 3 / 4
	maxIdentical  = 100 // removed files with one hash that are searched for the same name
	maxCandidates = 4   // removed files that an added one may be paired with
)

// A File is a file that one side removed or added.
type File struct {
	Path string
	// Hash is equal for equal content. A link's must differ from any regular file's.
	Hash string
	Size int64
	// Text is called at most once, and only if the hashes do not decide. It is nil
	// for a link, which pairs only by hash.
	Text func() ([]byte, error)
	// Untouched marks a removed file that the other side of the merge left alone.
	// Git pairs that only by hash, so it cannot take the partner of a file that matters.
	Untouched bool
}

// Renames pairs removed files with added ones, from the old path to the new: those
// with equal content, then those that alone share a base name and are 75% alike,
// then the most alike of the rest, down to 50%. An empty file is never renamed.
// The error is ErrTooLarge, or one from a Text.
//
// Unlike git, it knows nothing of folders, so a folder that moved does not decide
// between candidates. Exact ties go by path, where git's order can be another.
func Renames(removed, added []File) (map[string]string, error) {
	return renamesWithin(scorer{bytes: maxRenameBytes, steps: maxRenameSteps}, removed, added)
}

func renamesWithin(limits scorer, removed, added []File) (map[string]string, error) {
	r := renamer{removed: candidates(removed), added: candidates(added), renames: map[string]string{}, scorer: limits}
	for _, pass := range []func() error{r.byHash, r.byName, r.byContent} {
		if err := pass(); err != nil {
			return nil, err
		}
		r.removed = slices.DeleteFunc(r.removed, func(c *candidate) bool { return c.paired })
		r.added = slices.DeleteFunc(r.added, func(c *candidate) bool { return c.paired })
	}
	return r.renames, nil
}

type candidate struct {
	File
	name   string
	paired bool
	chunks []chunk // nil until the text is read
}

func candidates(files []File) []*candidate {
	var all []*candidate
	for _, f := range files {
		if f.Size > 0 {
			all = append(all, &candidate{File: f, name: path.Base(f.Path)})
		}
	}
	slices.SortFunc(all, func(a, b *candidate) int { return cmp.Compare(a.Path, b.Path) })
	return all
}

func groupBy(all []*candidate, key func(*candidate) string) map[string][]*candidate {
	groups := map[string][]*candidate{}
	for _, c := range all {
		groups[key(c)] = append(groups[key(c)], c)
	}
	return groups
}

type renamer struct {
	removed, added []*candidate // those that earlier passes left
	renames        map[string]string
	scorer         scorer
}

func (r *renamer) pair(from, to *candidate) {
	from.paired, to.paired = true, true
	r.renames[from.Path] = to.Path
}

func (r *renamer) byHash() error {
	identical := groupBy(r.removed, func(c *candidate) string { return c.Hash })
	for _, to := range r.added {
		group := identical[to.Hash]
		if len(group) == 0 {
			continue
		}
		sameName := func(from *candidate) bool { return from.name == to.name }
		chosen := max(0, slices.IndexFunc(group[:min(len(group), maxIdentical)], sameName))
		r.pair(group[chosen], to)
		copy(group[1:], group[:chosen]) // closes the gap from the short side
		identical[to.Hash] = group[1:]
	}
	return nil
}

func (r *renamer) byName() error {
	name := func(c *candidate) string { return c.name }
	removed, added := groupBy(r.removed, name), groupBy(r.added, name)
	for _, from := range r.removed {
		if from.Untouched || len(removed[from.name]) != 1 || len(added[from.name]) != 1 {
			continue
		}
		to := added[from.name][0]
		score, err := r.scorer.score(from, to, sameNameScore)
		if err != nil {
			return err
		}
		if score >= sameNameScore {
			r.pair(from, to)
		}
	}
	return nil
}

type match struct {
	from, to *candidate
	rank     int // twice the score, and one more for the same name
}

func (r *renamer) byContent() error {
	removed := slices.DeleteFunc(slices.Clone(r.removed), func(c *candidate) bool { return c.Untouched })
	if len(removed)*len(r.added) > maxRenamePairs {
		return nil
	}
	var matches []match
	for _, to := range r.added {
		best, err := r.bestMatches(removed, to)
		if err != nil {
			return err
		}
		matches = append(matches, best...)
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.rank, a.rank) })
	for _, m := range matches {
		if m.rank >= 2*renameScore && !m.from.paired && !m.to.paired {
			r.pair(m.from, m.to)
		}
	}
	return nil
}

// bestMatches returns the few best partners for an added file. A better one takes
// the very place of the worst, because the order decides ties.
func (r *renamer) bestMatches(removed []*candidate, to *candidate) ([]match, error) {
	var best []match
	for _, from := range removed {
		score, err := r.scorer.score(from, to, renameScore)
		if err != nil {
			return nil, err
		}
		m := match{from: from, to: to, rank: 2 * score}
		if from.name == to.name {
			m.rank++
		}
		if len(best) < maxCandidates {
			best = append(best, m)
			continue
		}
		worst := slices.MinFunc(best, func(a, b match) int { return cmp.Compare(a.rank, b.rank) })
		if m.rank > worst.rank {
			best[slices.Index(best, worst)] = m
		}
	}
	return best, nil
}
