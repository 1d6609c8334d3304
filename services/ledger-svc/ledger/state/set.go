package state

// Set keeps the order in which its members came, so that a run can be repeated exactly.
type Set[T comparable] struct {
	list []T
	has  map[T]struct{}
}

// Add puts v last, unless it is a member.
func (s *Set[T]) Add(v T) {
	if _, ok := s.has[v]; ok {
		return
	}
	if s.has == nil {
		s.has = map[T]struct{}{}
	}
	s.has[v] = struct{}{}
	s.list = append(s.list, v)
}

// All returns the members, which the caller must not change.
func (s *Set[T]) All() []T { return s.list }

// Take empties the set, and returns its members.
func (s *Set[T]) Take() []T {
	list := s.list
	s.list = nil
	if len(list) > 1024 {
		s.has = nil // clearing a large map would cost as much each time
	}
	clear(s.has)
	return list
}
