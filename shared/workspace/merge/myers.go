package merge

import (
	"math"
	"math/bits"
)

// The figures by which git trades the shortest diff for speed.
const (
	// maxCost is the edits after which a search settles for the furthest point that it has reached.
	maxCost = 256
	// From this many lines on, git searches past maxCost by other rules, and we give up instead.
	maxSettledLines = 1<<16 - 3
	// A line that the other text has this often is common, however long the text.
	alwaysCommon = 1024
	// noiseWindow is how far isNoise looks each way.
	noiseWindow = 100
)

// myers marks the changed lines of texts that share no rare line, by the search
// from both ends in Myers' "An O(ND) Difference Algorithm and Its Variations".
func (d *differ) myers(a, b side) {
	head := commonPrefix(a.ids, b.ids)
	tail := commonSuffix(a.ids[head:], b.ids[head:])
	shortA, placesA := d.shortlist(a, span{head, len(a.ids) - tail}, b.ids)
	shortB, placesB := d.shortlist(b, span{head, len(b.ids) - tail}, a.ids)
	lines := len(shortA.ids) + len(shortB.ids)
	s := search{steps: &d.steps, maySettle: lines < maxSettledLines}
	s.down.reach, s.up.reach = make([]int, lines+3), make([]int, lines+3)
	s.compare(shortA, shortB, false)
	for i, place := range placesA {
		a.changed[place] = shortA.changed[i]
	}
	for i, place := range placesB {
		b.changed[place] = shortB.changed[i]
	}
}

// A presence says how often the other text has a line.
type presence uint8

const (
	absent presence = iota
	rare
	common
)

// shortlist returns the lines within middle that are worth a search, and their
// places in s. It marks the rest as changed.
func (d *differ) shortlist(s side, middle span, other []lineID) (side, []int) {
	for _, id := range other {
		d.count[id]++
	}
	defer d.clearCounts(other)
	roughRoot := 1 << ((bits.Len(uint(len(s.ids))) + 1) / 2)
	kinds := make([]presence, middle.len())
	for i, id := range s.part(middle).ids {
		switch n := int(d.count[id]); {
		case n >= min(roughRoot, alwaysCommon):
			kinds[i] = common
		case n > 0:
			kinds[i] = rare
		}
	}
	var ids []lineID
	var places []int
	for i, kind := range kinds {
		place := middle.start + i
		if kind == absent || kind == common && d.isNoise(kinds, i) {
			s.changed[place] = true
		} else {
			ids, places = append(ids, s.ids[place]), append(places, place)
		}
	}
	return newSide(ids), places
}

// isNoise reports whether a common line stands amid lines that are mostly absent from the other text.
func (d *differ) isNoise(kinds []presence, at int) bool {
	d.steps.spend(noiseWindow)
	var all [common + 1]int
	for _, step := range []int{-1, 1} {
		absentSoFar := all[absent]
		for i := at; i >= max(0, at-noiseWindow) && i < min(len(kinds), at+noiseWindow+1) && kinds[i] != rare; i += step {
			all[kinds[i]]++
		}
		if all[absent] == absentSoFar {
			return false
		}
	}
	return all[absent] > 3*all[common]
}

type search struct {
	steps     *budget
	maySettle bool
	down, up  front // from the top of the texts, and from the bottom
}

// A front holds, for every other diagonal from low to high, the line of a that the search has reached.
// A point x lines into a and y lines into b is on diagonal x-y.
type front struct {
	reach     []int
	zero      int // the index of diagonal 0
	low, high int
}

func (f *front) at(diagonal int) *int  { return &f.reach[f.zero+diagonal] }
func (f *front) has(diagonal int) bool { return f.low <= diagonal && diagonal <= f.high }

func (f *front) begin(x, y, linesB int) {
	f.zero, f.low, f.high = linesB+1, x-y, x-y
	*f.at(x - y) = x
}

// spread moves the front to the diagonals that one more edit reaches, and puts never beside them.
func (f *front) spread(linesA, linesB, never int) {
	if f.low > -linesB {
		f.low--
		*f.at(f.low - 1) = never
	} else {
		f.low++
	}
	if f.high < linesA {
		f.high++
		*f.at(f.high + 1) = never
	} else {
		f.high--
	}
}

// A cut divides both texts. A half is exact if its shortest diff is known to be within reach.
type cut struct {
	x, y                   int
	exactAbove, exactBelow bool
}

func (s *search) compare(a, b side, exact bool) {
	head := commonPrefix(a.ids, b.ids)
	tail := commonSuffix(a.ids[head:], b.ids[head:])
	s.steps.spend(head + tail)
	a, b = a.part(span{head, len(a.ids) - tail}), b.part(span{head, len(b.ids) - tail})
	if len(a.ids) == 0 || len(b.ids) == 0 {
		a.markAll()
		b.markAll()
		return
	}
	c := s.findCut(a.ids, b.ids, exact)
	if !s.steps.spent() {
		s.compare(a.before(c.x), b.before(c.y), c.exactAbove)
		s.compare(a.from(c.x), b.from(c.y), c.exactBelow)
	}
}

// findCut advances the two fronts by one edit at a time until they meet.
func (s *search) findCut(a, b []lineID, exact bool) cut {
	down, up := &s.down, &s.up
	down.begin(0, 0, len(b))
	up.begin(len(a), len(b), len(b))
	odd := (len(a)+len(b))%2 == 1
	for cost := 1; !s.steps.spent(); cost++ {
		down.spread(len(a), len(b), -1)
		for k := down.high; k >= down.low; k -= 2 {
			x := max(*down.at(k - 1)+1, *down.at(k + 1))
			same := commonPrefix(a[min(x, len(a)):], b[min(x-k, len(b)):])
			s.steps.spend(1 + same)
			x += same
			*down.at(k) = x
			if odd && up.has(k) && *up.at(k) <= x {
				return cut{x, x - k, true, true}
			}
		}
		up.spread(len(a), len(b), math.MaxInt)
		for k := up.high; k >= up.low; k -= 2 {
			x := min(*up.at(k - 1), *up.at(k + 1)-1)
			same := commonSuffix(a[:max(x, 0)], b[:max(x-k, 0)])
			s.steps.spend(1 + same)
			x -= same
			*up.at(k) = x
			if !odd && down.has(k) && x <= *down.at(k) {
				return cut{x, x - k, true, true}
			}
		}
		if !exact && cost >= maxCost {
			if s.maySettle {
				return s.furthest(len(a), len(b))
			}
			s.steps.giveUp()
		}
	}
	return cut{}
}

// furthest returns the point at which either front has passed the most lines.
func (s *search) furthest(linesA, linesB int) cut {
	top := cut{exactAbove: true}
	for k := s.down.high; k >= s.down.low; k -= 2 {
		x := min(*s.down.at(k), linesA, linesB+k)
		if y := x - k; x+y > top.x+top.y {
			top.x, top.y = x, y
		}
	}
	bottom := cut{x: linesA, y: linesB, exactBelow: true}
	for k := s.up.high; k >= s.up.low; k -= 2 {
		x := max(*s.up.at(k), 0, k)
		if y := x - k; x+y < bottom.x+bottom.y {
			bottom.x, bottom.y = x, y
		}
	}
	if top.x+top.y > linesA-bottom.x+linesB-bottom.y {
		return top
	}
	return bottom
}
