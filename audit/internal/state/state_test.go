package state

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/audit/internal/event"
)

// The example of docs/state-format.md.
const (
	readme    = "f:644:3:98ea6e4f216f2fb4b69fff9b3a44842c38686ca685f3f55dc48c5d3fb1107be4"
	link      = "l:777:9:f101f8384c25aa56e514d73cb1cce119b88f7d87b68499bf14228e90724d8592"
	baseNode  = nodeHeader + readme + " README\x00"
	srcNode   = nodeHeader + link + " l\x00"
	afterNode = baseNode + "d:79dc0b29f34c92392594d3c60585a79b099d55fe3877f0fc5a6f0c250b5e540a src\x00"

	base      event.Hash = "sha256:26cbeee760d3192e793a1522ab7c57e279ea5efd9ee461d102af046ed3573a96"
	candidate event.Hash = "sha256:b064fd3bb0f974df7cdc243c607115dde0700f445f5cb8699db2f4ef927437f8"
	empty     event.Hash = "sha256:a5cbc8c9a14e67017b215759af32a7d06eef5d80dd7373ace59b4ed34f1d652b"
)

func proofOf(nodes ...string) []byte {
	proof := []byte(proofHeader)
	for _, node := range nodes {
		proof = fmt.Appendf(proof, "%d\n%s", len(node), node)
	}
	return proof
}

func TestDerive(t *testing.T) {
	srcAsFile := event.HashOf(sha256.Sum256([]byte(baseNode + readme + " src\x00")))
	for name, c := range map[string]struct {
		change   string
		proof    []byte
		from, to event.Hash
		err      string
	}{
		"an addition":             {"- " + link + " src/l\x00", proofOf(baseNode), base, candidate, ""},
		"a folder's last file":    {link + " - src/l\x00", proofOf(afterNode, srcNode), candidate, base, ""},
		"the last file of all":    {readme + " - README\x00", proofOf(baseNode), base, empty, ""},
		"no change":               {"", proofOf(baseNode), base, base, ""},
		"a folder becomes a file": {"- " + readme + " src\x00" + link + " - src/l\x00", proofOf(afterNode, srcNode), candidate, srcAsFile, ""},
		"another first side":      {link + " - README\x00", proofOf(baseNode), "", "", "does not hold"},
		"a missing node":          {link + " - src/l\x00", proofOf(afterNode), "", "", "lacks the folder"},
		"a file below a file":     {"- " + link + " README/l\x00", proofOf(baseNode), "", "", "a file and a folder"},
		"children out of order":   {"", proofOf(srcNode + readme + " README\x00"), "", "", "malformed node"},
		"a cut proof":             {"", proofOf(baseNode)[:40], "", "", "malformed node"},
	} {
		t.Run(name, func(t *testing.T) {
			steps, err := ParseChange([]byte(changeHeader + c.change))
			if err != nil {
				t.Fatal(err)
			}
			from, to, err := Derive(c.proof, steps)
			if c.err != "" && (err == nil || !strings.Contains(err.Error(), c.err)) || c.err == "" && (err != nil || from != c.from || to != c.to) {
				t.Errorf("got %s, %s, %v; want %s, %s, %q", from, to, err, c.from, c.to, c.err)
			}
		})
	}
}

func TestAChangeHasOneSpelling(t *testing.T) {
	for _, body := range []string{
		"- " + link + " a", "- - a\x00", "- " + link + " ../a\x00", "- " + link + " /a\x00", "- " + link + " a//b\x00",
		"- " + link + " b\x00- " + link + " a\x00", "- " + link + " a\x00- " + link + " a\x00",
		"- " + strings.Replace(link, ":9:", ":09:", 1) + " a\x00", "- " + strings.Replace(link, "777", "644", 1) + " a\x00",
		"- " + strings.Replace(link, "f101", "F101", 1) + " a\x00",
	} {
		if _, err := ParseChange([]byte(changeHeader + body)); err == nil {
			t.Errorf("%q was taken", body)
		}
	}
}

func FuzzDerive(f *testing.F) {
	f.Add([]byte(changeHeader+link+" - src/l\x00"), proofOf(afterNode, srcNode))
	f.Add([]byte(changeHeader+"- "+link+" src/l\x00"), proofOf(baseNode))
	f.Fuzz(func(t *testing.T, change, proof []byte) {
		steps, err := ParseChange(change)
		if err != nil {
			return
		}
		if from, to, err := Derive(proof, steps); err == nil && (from == to) != (len(steps) == 0) {
			t.Errorf("%d steps lead from %s to %s", len(steps), from, to)
		}
	})
}
