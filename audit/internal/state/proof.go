package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/audit/internal/event"
)

const (
	proofHeader = "tenon proof 1\n"
	nodeHeader  = "tenon folder 1\n"
)

// Proof holds the nodes of a state that lie above some paths, by their sums.
type Proof struct {
	base  event.Sum
	nodes map[event.Sum][]byte
	size  int
	// folders holds the children of the nodes in which an entry was looked up, by the word for each in its parent.
	folders map[string]map[string]string
}

// prover makes one change in a proof.
type prover struct {
	nodes map[event.Sum][]byte
	// room is what may still be read. An honest proof repeats a node for each use, so its own size is enough.
	room int
}

// Derive returns the state that a proof starts from, and the state that the steps turn it into.
func Derive(proof []byte, steps []Step) (base, candidate event.Hash, err error) {
	p, err := ParseProof(proof)
	if err != nil {
		return "", "", err
	}
	after, err := (&prover{p.nodes, p.size}).apply(p.nodes[p.base], steps, 0)
	return event.HashOf(p.base), event.HashOf(sha256.Sum256(after)), err
}

// ParseProof reads a proof.
func ParseProof(proof []byte) (*Proof, error) {
	body, ok := bytes.CutPrefix(proof, []byte(proofHeader))
	if !ok || len(body) == 0 {
		return nil, errors.New("it is not a proof")
	}
	p := &Proof{nodes: map[event.Sum][]byte{}, size: len(body), folders: map[string]map[string]string{}}
	for len(body) > 0 {
		length, rest, _ := bytes.Cut(body, []byte("\n"))
		size, ok := decimal(string(length))
		if !ok || size > int64(len(rest)) || !bytes.HasPrefix(rest[:size], []byte(nodeHeader)) {
			return nil, errors.New("it holds a malformed node")
		}
		sum := sha256.Sum256(rest[:size])
		if len(p.nodes) == 0 {
			p.base = sum
		}
		p.nodes[sum], body = rest[:size], rest[size:]
	}
	return p, nil
}

// Entry returns the file or link that the proof's state has at a path.
func (p *Proof) Entry(path string) (Entry, error) {
	child := fmt.Sprintf("d:%x", p.base)
	for name := range strings.SplitSeq(path, "/") {
		if !strings.HasPrefix(child, "d:") {
			return absent, nil
		}
		children, err := p.children(child)
		if err != nil {
			return "", fmt.Errorf("the proof does not reach %.200q: %w", path, err)
		}
		child = children[name]
	}
	if child == "" || strings.HasPrefix(child, "d:") {
		return absent, nil
	}
	return Entry(child), nil
}

func (p *Proof) children(folder string) (children map[string]string, err error) {
	if children, parsed := p.folders[folder]; parsed {
		return children, nil
	}
	sum, _ := event.ParseSum(folder[len("d:"):])
	if p.nodes[sum] == nil {
		return nil, errors.New("it lacks a folder")
	}
	if children, err = parseNode(p.nodes[sum]); err == nil {
		p.folders[folder] = children
	}
	return children, err
}

// touch is what a change does under one name in a folder.
type touch struct {
	own   *Step
	below []Step
}

// apply returns node after steps, whose paths all share their first skip bytes.
func (p *prover) apply(node []byte, steps []Step, skip int) ([]byte, error) {
	children, err := parseNode(node)
	if err != nil {
		return nil, err
	}
	touches := map[string]touch{}
	for i := 0; i < len(steps); {
		name, _, deeper := strings.Cut(steps[i].Path[skip:], "/")
		t, end := touches[name], i+1
		if deeper {
			// Paths with one prefix stand together.
			for end < len(steps) && strings.HasPrefix(steps[end].Path[skip:], steps[i].Path[skip:skip+len(name)+1]) {
				end++
			}
			t.below = steps[i:end]
		} else {
			t.own = &steps[i]
		}
		touches[name], i = t, end
	}
	for _, name := range slices.Sorted(maps.Keys(touches)) {
		if children[name], err = p.child(children[name], touches[name], skip+len(name)+1); err != nil {
			return nil, err
		}
	}
	out := append(make([]byte, 0, len(node)+128), nodeHeader...)
	for _, name := range slices.Sorted(maps.Keys(children)) {
		if child := children[name]; child != "" {
			out = append(append(append(append(out, child...), ' '), name...), 0)
		}
	}
	return out, nil
}

// child returns what stands under a name after t. The empty string is nothing.
func (p *prover) child(was string, t touch, skip int) (string, error) {
	file, folder := Entry(absent), ""
	if strings.HasPrefix(was, "d:") {
		folder = was
	} else if was != "" {
		file = Entry(was)
	}
	if len(t.below) > 0 {
		var err error
		if folder, err = p.folder(folder, t.below, skip); err != nil {
			return "", err
		}
	}
	if t.own != nil && t.own.Before != file {
		return "", fmt.Errorf("the base does not hold at %.200q what the change starts from", t.own.Path)
	} else if t.own != nil {
		file = t.own.After
	}
	switch {
	case file == absent:
		return folder, nil
	case folder != "":
		return "", errors.New("the change leaves a file and a folder under one name")
	}
	return string(file), nil
}

func (p *prover) folder(was string, steps []Step, skip int) (string, error) {
	inner := []byte(nodeHeader)
	if was != "" {
		sum, _ := event.ParseSum(was[len("d:"):])
		inner = p.nodes[sum]
		if p.room -= len(inner); inner == nil || p.room < 0 {
			return "", fmt.Errorf("it lacks the folder %.200q", steps[0].Path[:skip])
		}
	}
	after, err := p.apply(inner, steps, skip)
	if err != nil || len(after) == len(nodeHeader) {
		return "", err
	}
	sum := sha256.Sum256(after)
	return "d:" + hex.EncodeToString(sum[:]), nil
}

func parseNode(node []byte) (map[string]string, error) {
	children, last := map[string]string{}, ""
	for body := string(node[len(nodeHeader):]); body != ""; {
		record, rest, ended := strings.Cut(body, "\x00")
		child, name, _ := strings.Cut(record, " ")
		_, _, ok := Entry(child).Content()
		if digits, isFolder := strings.CutPrefix(child, "d:"); isFolder {
			_, ok = event.ParseSum(digits)
		}
		if !ended || !ok || !validName(name) || name <= last {
			return nil, errors.New("it holds a malformed node")
		}
		children[name], last, body = child, name, rest
	}
	return children, nil
}
