package patch

import (
	"slices"
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A gap says that the lines a[a0:a1] became b[b0:b1].
type gap struct{ a0, a1, b0, b1 int }

// diffLines returns the gaps between two texts, in order. The library's search
// gives up after about a hundred edits, so the texts are first cut at lines
// that each holds exactly once.
func diffLines(a, b []string) []gap {
	whole := trimEqual(a, b, gap{0, len(a), 0, len(b)})
	var gaps []gap
	i, j := whole.a0, whole.b0
	for _, anchor := range append(anchors(a, b, whole), pair{whole.a1, whole.b1}) {
		switch g := trimEqual(a, b, gap{i, anchor.a, j, anchor.b}); {
		case g.a0 < g.a1 && g.b0 < g.b1:
			for _, d := range lcs.DiffLines(a[g.a0:g.a1], b[g.b0:g.b1]) {
				gaps = append(gaps, gap{g.a0 + d.Start, g.a0 + d.End, g.b0 + d.ReplStart, g.b0 + d.ReplEnd})
			}
		case g.a0 < g.a1 || g.b0 < g.b1:
			gaps = append(gaps, g)
		}
		i, j = anchor.a+1, anchor.b+1
	}
	return gaps
}

func trimEqual(a, b []string, g gap) gap {
	for g.a0 < g.a1 && g.b0 < g.b1 && a[g.a0] == b[g.b0] {
		g.a0, g.b0 = g.a0+1, g.b0+1
	}
	for g.a0 < g.a1 && g.b0 < g.b1 && a[g.a1-1] == b[g.b1-1] {
		g.a1, g.b1 = g.a1-1, g.b1-1
	}
	return g
}

// A pair is one line's index in each text.
type pair struct{ a, b int }

// anchors returns the most lines within g that are unique in both texts and in the same order.
func anchors(a, b []string, g gap) []pair {
	// So few lines are within the library's reach, and it finds the shortest diff.
	const small = 100
	if g.a0 == g.a1 || g.b0 == g.b1 || g.a1-g.a0+g.b1-g.b0 <= small {
		return nil
	}
	type tally struct{ inA, inB, at int }
	ids := make(map[string]int, g.a1-g.a0)
	var tallies []tally
	for i := g.a0; i < g.a1; i++ {
		if id, ok := ids[a[i]]; ok {
			tallies[id].inA++
		} else {
			ids[a[i]] = len(tallies)
			tallies = append(tallies, tally{inA: 1, at: i})
		}
	}
	partner := make([]int, len(tallies))
	for j := g.b0; j < g.b1; j++ {
		if id, ok := ids[b[j]]; ok {
			tallies[id].inB++
			partner[id] = j
		}
	}
	var unique []pair
	for id, t := range tallies {
		if t.inA == 1 && t.inB == 1 {
			unique = append(unique, pair{t.at, partner[id]})
		}
	}
	return longestRising(unique)
}

// longestRising returns the longest subsequence of pairs whose b rises.
func longestRising(pairs []pair) []pair {
	tails := []int{-1} // tails[n] ends the best run of n pairs
	previous := make([]int, len(pairs))
	for i, p := range pairs {
		n := sort.Search(len(tails)-1, func(n int) bool { return pairs[tails[n+1]].b > p.b })
		previous[i] = tails[n]
		if n+1 == len(tails) {
			tails = append(tails, i)
		} else {
			tails[n+1] = i
		}
	}
	var run []pair
	for i := tails[len(tails)-1]; i >= 0; i = previous[i] {
		run = append(run, pairs[i])
	}
	slices.Reverse(run)
	return run
}
