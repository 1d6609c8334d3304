package why

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestWhatATaskSharesOrBuildsOnIsNotToldAsItsOwn(t *testing.T) {
	const layers = `"under":[{"task":"t-a","change":"ca","before":"s0","candidate":"s1"}],"change":"cb","before":"s1","candidate":"s2"`
	for _, c := range []struct {
		kind              protocol.Kind
		data, says, never string
	}{
		{protocol.KindTaskCreated, `{"workspace":"shop","after":["t-a","t-c"]}`, "in workspace shop, after t-a, t-c", "group"},
		{protocol.KindDecisionRecorded, `{"operation":"await","problem":{"message":"it waits for t-a"}}`, "it waits for t-a", "chose"},
		{protocol.KindDecisionRecorded, `{"operation":"rebase","group":{"id":7,"tasks":["t-a","t-b","t-c"]}}`, "group #7, in place 2, with t-a, t-c", "t-b"},
		{protocol.KindGroupLeft, `{"group":7,"parting":"failed","message":"test failed"}`, "counts against no one task: test failed", "moved"},
		{protocol.KindChangeObserved, `{` + layers + `}`, "1 change that had not landed (ca of t-a): the workspace at state s0 became s1", "group"},
		{protocol.KindChangeRebased, `{` + layers + `}`, "became s1; there change cb gives s2", "at state s1"},
		{protocol.KindChangeRebased, `{"before":"s1","candidate":"s2","group":{"id":7,"tasks":["t-a","t-b"],"before":"s0","candidate":"s3"}}`,
			"at state s0, where the 2 changes of group #7 give s3", "at state s1"},
		{protocol.KindCheckCompleted, `{"check":9,"verdict":"pass","exit":0,"shared":11}`, "shared from #11", "exit"},
		{protocol.KindActionRequested, `{"kind":"apply","group":7}`, "as part of group #7", "shared"},
		{protocol.KindActionStarted, `{"action":9,"shared":11}`, "one action, which started in #11", "#9 started"},
		{protocol.KindActionCompleted, `{"action":9,"shared":11,"report":"succeeded"}`, "which in #11 reported succeeded", "#9 reported"},
	} {
		said := Summary(protocol.Event{Task: "t-b", Kind: c.kind, Data: json.RawMessage(c.data)})
		if !strings.Contains(said, c.says) || strings.Contains(said, c.never) {
			t.Errorf("%s %s says %q; want %q, and no %q", c.kind, c.data, said, c.says, c.never)
		}
	}
}
