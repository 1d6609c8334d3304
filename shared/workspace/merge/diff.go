package merge

// A budget is the steps that are left. Work that overspends stops early, and its result means nothing.
type budget int

func (b *budget) spend(steps int) { *b -= budget(steps) }
func (b *budget) giveUp()         { *b = -1 }
func (b *budget) spent() bool     { return *b < 0 }

// A hunk says that lines of one text, a, became lines of another, b.
type hunk struct{ a, b span }

// A side is one of the two texts of a diff, with a mark on each line that the other does not share.
type side struct {
	ids     []lineID
	changed []bool
}

func newSide(ids []lineID) side { return side{ids, make([]bool, len(ids))} }

func (s side) part(p span) side  { return side{s.ids[p.start:p.end], s.changed[p.start:p.end]} }
func (s side) before(i int) side { return s.part(span{0, i}) }
func (s side) from(i int) side   { return s.part(span{i, len(s.ids)}) }

func (s side) markAll() {
	for i := range s.changed {
		s.changed[i] = true
	}
}

// A differ makes diffs of texts that share their line ids.
type differ struct {
	steps budget
	// By line id: how often it stands in the text at hand (0 between uses), and where first.
	count, first []int32
}

func newDiffer(ids int, steps budget) *differ {
	return &differ{steps: steps, count: make([]int32, ids), first: make([]int32, ids)}
}

func (d *differ) diff(from, to []lineID) []hunk {
	a, b := newSide(from), newSide(to)
	d.histogram(a, b)
	if d.steps.spent() {
		return nil
	}
	d.compact(a, b)
	d.compact(b, a)
	var hunks []hunk
	for inA, inB := a.firstRun(), b.firstRun(); inA.start <= len(from); inA, inB = a.runAfter(inA), b.runAfter(inB) {
		if inA.len()+inB.len() > 0 {
			hunks = append(hunks, hunk{inA, inB})
		}
	}
	return hunks
}

// A run is the changed lines, often none, between two unchanged ones or an end
// of the text. The two sides of a diff have equally many, which go in pairs.

func (s side) firstRun() span          { return s.widen(span{0, 0}) }
func (s side) runAfter(run span) span  { return s.widen(span{run.end + 1, run.end + 1}) }
func (s side) runBefore(run span) span { return s.widen(span{run.start - 1, run.start - 1}) }

func (s side) widen(run span) span {
	for run.end < len(s.changed) && s.changed[run.end] {
		run.end++
	}
	for run.start > 0 && run.start <= len(s.changed) && s.changed[run.start-1] {
		run.start--
	}
	return run
}

// compact settles each run of s that repeated lines let slide. Runs that can
// meet become one. It then goes to the lowest place where it faces changed lines
// of the other side, and failing that to the lowest of all.
func (d *differ) compact(s, other side) {
	at := slider{s: s, other: other, run: s.firstRun(), facing: other.firstRun(), steps: &d.steps}
	for at.run.start <= len(s.ids) && !d.steps.spent() {
		if at.run.len() > 0 {
			at.settle()
		}
		at.run, at.facing = s.runAfter(at.run), other.runAfter(at.facing)
	}
}

// A slider moves a run, and keeps track of the run of the other side that it faces.
type slider struct {
	s, other    side
	run, facing span
	steps       *budget
}

func (at *slider) settle() {
	canFace := false
	for size := 0; size != at.run.len() && !at.steps.spent(); {
		size = at.run.len()
		for at.up() {
		}
		canFace = at.facing.len() > 0
		for at.down() {
			canFace = canFace || at.facing.len() > 0
		}
	}
	for canFace && at.facing.len() == 0 && at.up() {
	}
}

func (at *slider) up() bool {
	gained, lost := at.run.start-1, at.run.end-1
	if gained < 0 || !at.trade(gained, lost) {
		return false
	}
	at.run, at.facing = at.s.widen(at.run.shift(-1)), at.other.runBefore(at.facing)
	return true
}

func (at *slider) down() bool {
	gained, lost := at.run.end, at.run.start
	if gained == len(at.s.ids) || !at.trade(gained, lost) {
		return false
	}
	at.run, at.facing = at.s.widen(at.run.shift(1)), at.other.runAfter(at.facing)
	return true
}

// trade moves a mark from one line to another, if they are equal.
func (at *slider) trade(gained, lost int) bool {
	if at.s.ids[gained] != at.s.ids[lost] {
		return false
	}
	at.steps.spend(1 + at.facing.len())
	at.s.changed[gained], at.s.changed[lost] = true, false
	return true
}
