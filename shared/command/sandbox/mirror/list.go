package mirror

import (
	"bytes"
	"encoding/gob"
	"os"

	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// ListSuffix ends the name of the list that lies beside a copy.
const ListSuffix = ".list"

// list says which version of each file was copied, and to what. It is disposable: stamps are held against the disk,
// so one that is missing, damaged or old only causes copying.
type list struct {
	Purpose string
	Top     *entry
}

type entry struct {
	Source, Copy tree.Stamp
	Inside       map[string]*entry
}

// matches reports whether neither the file nor its copy has changed since the copy was made.
func (e *entry) matches(source, copied tree.Stamp) bool {
	var unknown tree.Stamp
	return e != nil && source != unknown && copied != unknown && e.Source == source && e.Copy == copied
}

func (e *entry) inside(name string) *entry {
	if e == nil {
		return nil
	}
	return e.Inside[name]
}

func readList(target, purpose string) *entry {
	var l list
	data, err := os.ReadFile(target + ListSuffix)
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&l) != nil || l.Purpose != purpose {
		return nil
	}
	return l.Top
}

func writeList(target, purpose string, top *entry) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(list{purpose, top}); err != nil {
		return err
	}
	return os.WriteFile(target+ListSuffix, data.Bytes(), 0o600)
}
