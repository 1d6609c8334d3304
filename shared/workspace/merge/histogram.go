package merge

// maxRepeats is how often a line may stand in a text and still anchor its diff.
const maxRepeats = 64

// histogram marks the changed lines. It keeps the common stretch that holds the
// rarest line, and does the same above and below it.
func (d *differ) histogram(a, b side) {
	next := make([]int32, len(a.ids))
	for todo := [][2]side{{a, b}}; len(todo) > 0 && !d.steps.spent(); {
		a, b := todo[len(todo)-1][0], todo[len(todo)-1][1]
		todo = todo[:len(todo)-1]
		switch best, related := d.findAnchor(a.ids, b.ids, next); {
		case !related:
			a.markAll()
			b.markAll()
		case best.repeats > maxRepeats:
			d.myers(a, b)
		default:
			todo = append(todo,
				[2]side{a.before(best.a.start), b.before(best.b.start)},
				[2]side{a.from(best.a.end), b.from(best.b.end)})
		}
	}
}

// An anchor is a stretch that both texts have.
type anchor struct {
	a, b    span
	repeats int32 // how often its rarest line stands in a
}

// findAnchor reads b from the top, and takes each stretch that is longer or rarer
// than the best so far. It also reports whether the texts share any line.
// next is room for the place in a where each line stands again.
func (d *differ) findAnchor(a, b []lineID, next []int32) (best anchor, related bool) {
	d.steps.spend(len(a) + len(b))
	for i := len(a) - 1; i >= 0; i-- {
		id := a[i]
		next[i] = int32(len(a))
		if d.count[id] > 0 {
			next[i] = d.first[id]
		}
		d.first[id] = int32(i)
		d.count[id]++
	}
	defer d.clearCounts(a)

	best = anchor{a: span{0, 1}, repeats: maxRepeats + 1}
	for j := 0; j < len(b) && !d.steps.spent(); {
		repeats, resume := d.count[b[j]], j+1
		related = related || repeats > 0
		if repeats > 0 && repeats <= best.repeats {
			for i := int(d.first[b[j]]); i < len(a); {
				found := d.stretch(a, b, i, j)
				if found.a.len() > best.a.len() || found.repeats < best.repeats {
					best = found
				}
				resume = max(resume, found.b.end)
				for i < found.a.end {
					i = int(next[i])
				}
			}
		}
		j = resume
	}
	return best, related
}

// stretch widens the equal lines a[i] and b[j] as far as the texts agree.
func (d *differ) stretch(a, b []lineID, i, j int) anchor {
	above, length := commonSuffix(a[:i], b[:j]), commonPrefix(a[i:], b[j:])
	found := anchor{a: span{i - above, i + length}, b: span{j - above, j + length}, repeats: d.count[a[i]]}
	for _, id := range a[found.a.start:found.a.end] {
		found.repeats = min(found.repeats, d.count[id])
	}
	d.steps.spend(1 + found.a.len())
	return found
}

func (d *differ) clearCounts(ids []lineID) {
	for _, id := range ids {
		d.count[id] = 0
	}
}

func commonPrefix(a, b []lineID) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b []lineID) int {
	n := 0
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
