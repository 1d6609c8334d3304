package tree_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

// These bytes are cited by ledgers. If this test fails, the code is wrong, not the test.
func TestStoredBytesAreThoseInTheManual(t *testing.T) {
	const (
		readme    = "f:644:3:98ea6e4f216f2fb4b69fff9b3a44842c38686ca685f3f55dc48c5d3fb1107be4 README\x00"
		link      = "l:777:9:f101f8384c25aa56e514d73cb1cce119b88f7d87b68499bf14228e90724d8592 "
		src       = "d:79dc0b29f34c92392594d3c60585a79b099d55fe3877f0fc5a6f0c250b5e540a src\x00"
		node      = "tenon folder 1\n"
		proofHead = "tenon proof 1\n"
	)
	before := Files{"README": "hi\n"}
	base := scan(t, Write(t, t.TempDir(), before))
	c, _ := Change(t, before, before.With(Files{"src/l": Link("../README")}))
	candidate, err := base.Apply(c)
	Must(t, err)

	for _, bytes := range [][2]string{
		{string(c.Encode()), "tenon change 1\n- " + link + "src/l\x00"},
		{string(base.Proof(c)), proofHead + "95\n" + node + readme},
		{string(candidate.Proof(c.Reverse())), proofHead + "166\n" + node + readme + src + "90\n" + node + link + "l\x00"},
	} {
		if bytes[0] != bytes[1] {
			t.Errorf("got  %q\nwant %q", bytes[0], bytes[1])
		}
	}
	manual, err := os.ReadFile("../../../docs/state-format.md")
	Must(t, err)
	for name, hash := range map[string]protocol.Hash{
		"the base": base.Hash(), "the change": c.Hash(), "the candidate": candidate.Hash(),
		"the empty state": scan(t, t.TempDir()).Hash(), "the empty change": change.Change{}.Hash(),
	} {
		if row := "| " + name + " | `" + hash.Hex() + "` |"; !strings.Contains(string(manual), row) {
			t.Errorf("the manual lacks %s", row)
		}
	}
}
