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

// prover holds the nodes of a proof by their sums.
type prover struct {
	nodes map[event.Sum][]byte
	// room is what may still be read. An honest proof repeats a node for each use, so its own size is enough.
	room int
}

// Derive returns the state that a proof starts from, and the state that the steps turn it into.
func Derive(proof []byte, steps []Step) (base, candidate event.Hash, err error) {
	body, ok := bytes.CutPrefix(proof, []byte(proofHeader))
	if !ok || len(body) == 0 {
		return "", "", errors.New("it is not a proof")
	}
	p, top := prover{nodes: map[event.Sum][]byte{}, room: len(body)}, []byte(nil)
	for len(body) > 0 {
		length, rest, _ := bytes.Cut(body, []byte("\n"))
		size, ok := decimal(string(length))
		if !ok || size > int64(len(rest)) || !bytes.HasPrefix(rest[:size], []byte(nodeHeader)) {
			return "", "", errors.New("it holds a malformed node")
		}
		if top == nil {
			top = rest[:size]
		}
		p.nodes[sha256.Sum256(rest[:size])], body = rest[:size], rest[size:]
	}
	after, err := p.apply(top, steps, 0)
	return event.HashOf(sha256.Sum256(top)), event.HashOf(sha256.Sum256(after)), err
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
