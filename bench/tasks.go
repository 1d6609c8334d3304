package main

import "errors"

const clients = 64

// tasks compares a whole small task with a durable workflow that does the same file work.
func (b *bench) tasks() (err error) {
	engine, err := b.newEngine()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.stop()) }()
	s, err := b.newStack("tasks")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.down()) }()
	return errors.Join(
		s.countCommits(func() error {
			return b.compare(manyClients, "tasks/s", side{"Tenon", b.rate(s.task)}, side{"DBOS", b.rate(engine.task)})
		}),
		s.countCommits(func() error {
			return b.compare(oneClient, "ms", side{"Tenon", b.latency(s.task)}, side{"DBOS", b.latency(engine.task)})
		}))
}

// countCommits prints how many synced commits the tasks of f took, each.
func (s *stack) countCommits(f func() error) error {
	tasks := s.count.Load()
	before, err := s.metric("tenon_commit_seconds_count")
	if err = errors.Join(err, f()); err != nil {
		return err
	}
	after, err := s.metric("tenon_commit_seconds_count")
	s.note("%.2f ledger commits a task", (after-before)/float64(s.count.Load()-tasks))
	return err
}
