package index

import (
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/checkpoint"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// Commit says where a commit's events and the blobs in them are.
type Commit struct {
	Number uint64
	First  protocol.Seq
	Inline map[protocol.Hash]protocol.Seq
}

// Update is all that has changed up to the end of the last of its commits.
type Update struct {
	State    state.Saved
	Frontier checkpoint.Frontier
	Commits  []Commit
	Subtrees []checkpoint.Subtree
}

// Save writes an update, whole or not at all.
func (x *Index) Save(u Update) error {
	mark := Mark{Format: format, Commit: u.Commits[len(u.Commits)-1].Number, Frontier: u.Frontier, Summary: u.State.Summary}
	defer x.shed()
	return guard(func() error {
		return x.db.Update(func(tx *bolt.Tx) error {
			for _, name := range [][]byte{meta, directives, tasks, openTasks, stranded, settled, ids, keys, commits, inline, arrivals, tallies, notices} {
				if _, err := tx.CreateBucketIfNotExists(name); err != nil {
					return err
				}
			}
			return errors.Join(put(tx.Bucket(meta), []byte("mark"), mark), saveState(tx, u.State),
				saveCommits(tx, u.Commits), saveInline(tx, u.Commits), saveSubtrees(tx, u.Subtrees))
		})
	})
}

func saveState(tx *bolt.Tx, s state.Saved) error {
	errs := []error{saveTallies(tx, s.Tasks), saveNotices(tx, s.Notices)}
	if s.Registry != nil {
		errs = append(errs, put(tx.Bucket(meta), []byte("registry"), s.Registry))
	}
	for _, d := range s.Directives {
		errs = append(errs, put(tx.Bucket(directives), []byte(d.Spec.ID), d))
	}
	tx.Bucket(tasks).FillPercent = 1 // new tasks come at the end
	for _, t := range s.Tasks {
		at := number(t.Created)
		if tx.Bucket(tasks).Get(at) == nil {
			errs = append(errs, put(tx.Bucket(ids), []byte(t.ID), t.Created))
		}
		errs = append(errs, put(tx.Bucket(tasks), at, t))
		errs = append(errs, setMember(tx.Bucket(openTasks), at, t.Open()), setMember(tx.Bucket(stranded), at, t.Stranded()))
		if !t.Open() {
			errs = append(errs, put(tx.Bucket(settled), number(t.Updated), t.Created))
		}
	}
	for key, id := range s.Keys {
		errs = append(errs, put(tx.Bucket(keys), keyOf(key), id))
	}
	return errors.Join(errs...)
}

func setMember(set *bolt.Bucket, key []byte, member bool) error {
	if member {
		return set.Put(key, []byte{})
	}
	return set.Delete(key)
}

func saveCommits(tx *bolt.Tx, list []Commit) error {
	var errs []error
	tx.Bucket(commits).FillPercent = 1
	for _, c := range list {
		errs = append(errs, put(tx.Bucket(commits), number(c.First), c.Number))
	}
	return errors.Join(errs...)
}

// checkFormat reads the format alone, because the rest of another format's records may not decode.
func checkFormat(tx *bolt.Tx) error {
	var mark struct {
		Format int `json:"format"`
	}
	switch err := get(tx.Bucket(meta), []byte("mark"), &mark); {
	case err != nil:
		return err
	case mark.Format == 0:
		return fmt.Errorf("%w: it has no mark", ErrDamaged)
	case mark.Format != format:
		return ErrOtherFormat
	}
	return nil
}

// Load returns the state that the ledger continues from. Both results are zero for an empty index.
func (x *Index) Load() (mark Mark, s state.Saved, err error) {
	err = x.view(func(tx *bolt.Tx) error {
		if err := checkFormat(tx); err != nil {
			return err
		}
		if err := errors.Join(get(tx.Bucket(meta), []byte("mark"), &mark), get(tx.Bucket(meta), []byte("registry"), &s.Registry)); err != nil {
			return err
		}
		if s.Registry == nil {
			return fmt.Errorf("%w: it has no registry", ErrDamaged)
		}
		s.Summary = mark.Summary
		return errors.Join(
			tx.Bucket(directives).ForEach(func(id, value []byte) error {
				s.Directives = append(s.Directives, &record.Directive{})
				return decode(id, value, s.Directives[len(s.Directives)-1])
			}),
			tx.Bucket(openTasks).ForEach(func(at, _ []byte) error {
				s.Tasks = append(s.Tasks, &state.Task{})
				return decode(at, tx.Bucket(tasks).Get(at), s.Tasks[len(s.Tasks)-1])
			}))
	})
	return mark, s, err
}
