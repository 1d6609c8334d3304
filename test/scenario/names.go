package scenario

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// names gives ids, hashes and keys the short names by which a scenario knows them.
type names struct {
	values map[string]string // by name
	called map[string]string // by value
	counts map[string]int    // by a name's letter
}

var (
	shortName = regexp.MustCompile(`\b[tcs][0-9]+\b`)
	function  = regexp.MustCompile(`\b(first|previous|last|version|group|key|signature|prefix|blob|text|list)\(([^()]*)\)`)
	longValue = regexp.MustCompile(`sha256:[0-9a-f]{64}|\b[0-9a-f]{12}\b|\bt-[0-9a-z]{4,}|\bU[A-Z2-7]{55}\b`)
)

func (n *names) bind(name, value string) string {
	n.values[name], n.called[value] = value, name
	if hash := protocol.Hash(value); hash.Valid() {
		n.called[hash.Short()] = name
	}
	return value
}

func (n *names) name(letter, value string) {
	if value != "" && n.called[value] == "" {
		n.counts[letter]++
		n.bind(fmt.Sprint(letter, n.counts[letter]), value)
	}
}

// nameAll names the task, the change and the states of an event.
func (n *names) nameAll(e event) {
	n.name("t", string(e.Task))
	var change, merged protocol.Hash
	var states []protocol.Hash
	switch d := e.data.(type) {
	case *protocol.ChangeObserved:
		change, states = d.Change, []protocol.Hash{d.Before, d.Candidate}
	case *protocol.ChangeRebased:
		change, merged, states = d.Change, d.Merged, []protocol.Hash{d.Before, d.Candidate}
	case *protocol.CallStarted:
		states = []protocol.Hash{d.State}
	case *protocol.CheckCompleted:
		states = []protocol.Hash{d.State}
	case *protocol.ActionStarted:
		merged, states = d.Merged, []protocol.Hash{d.State}
	case *protocol.ActionCompleted:
		states = []protocol.Hash{d.After}
	case *protocol.StateObserved:
		states = []protocol.Hash{d.State}
	}
	n.name("c", string(change))
	n.name("c", string(merged))
	for _, state := range states {
		n.name("s", string(state))
	}
}

// value returns what a name stands for. One that the ledger has not used stands for something that does not exist.
func (n *names) value(name string) string {
	if value, known := n.values[name]; known {
		return value
	}
	hash := protocol.HashOf([]byte(name))
	if name[0] == 't' {
		return n.bind(name, "t-"+hash.Hex()[:8])
	}
	return n.bind(name, string(hash))
}

func (n *names) shorten(text string) string {
	return longValue.ReplaceAllStringFunc(text, func(value string) string { return cmp.Or(n.called[value], value) })
}

func keyPair(name string) nkeys.KeyPair {
	seed := sha256.Sum256([]byte(name))
	pair, err := nkeys.FromRawSeed(nkeys.PrefixByteUser, seed[:])
	must(err)
	return pair
}

func (n *names) publicKey(name string) string {
	key, err := keyPair(name).PublicKey()
	must(err)
	return n.bind("key("+name+")", key)
}

// expand puts values in place of a statement's names and functions.
func (w *world) expand(statement string) string {
	statement = shortName.ReplaceAllStringFunc(statement, w.value)
	return function.ReplaceAllStringFunc(statement, func(call string) string {
		parts := function.FindStringSubmatch(call)
		return w.evaluate(parts[1], parts[2])
	})
}

func (w *world) evaluate(function, argument string) string {
	switch function {
	case "version":
		return fmt.Sprint(w.unasked(protocol.TaskID(argument)).Basis.Task)
	case "group":
		return fmt.Sprint(latest(w, protocol.TaskID(argument), func(d *protocol.DecisionRecorded) bool { return d.Group != nil }).Group.ID)
	case "key":
		return w.publicKey(argument)
	case "signature":
		of := strings.Fields(argument)
		signature, err := keyPair(of[0]).Sign(protocol.ApprovalMessage(protocol.TaskID(of[1]), protocol.Hash(of[2])))
		must(err)
		return base64.StdEncoding.EncodeToString(signature)
	case "prefix":
		return w.bind("prefix("+w.called[argument]+")", argument[:len(argument)-2])
	case "blob":
		w.blobs[protocol.HashOf([]byte(argument))] = []byte(argument)
		return string(protocol.HashOf([]byte(argument)))
	case "list":
		count, member := word(argument)
		members := make([]string, number(count))
		for i := range members {
			members[i] = strings.ReplaceAll(member, "$i", fmt.Sprint(i+1))
		}
		return strings.Join(members, ", ")
	case "text":
		return strings.Repeat("x", number(argument))
	}
	var seqs []protocol.Seq
	for _, e := range w.events {
		if string(e.Kind) == argument {
			seqs = append(seqs, e.Seq)
		}
	}
	i := map[string]int{"first": 0, "previous": len(seqs) - 2, "last": len(seqs) - 1}[function]
	if i < 0 || i >= len(seqs) {
		failf("there is no %s %s", function, argument)
	}
	return fmt.Sprint(seqs[i])
}
