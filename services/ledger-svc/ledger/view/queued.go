package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// maxNamed bounds the tasks that a message names.
const maxNamed = 3

var turns = map[protocol.Turn]string{
	protocol.TurnAgent: "an agent's slot", protocol.TurnCheck: "a check's slot", protocol.TurnLanding: "the workspace",
}

func queuedMessage(q *protocol.Queued) string {
	var named []string
	for _, id := range q.Behind[:min(len(q.Behind), maxNamed)] {
		named = append(named, string(id))
	}
	behind := cmp.Or(strings.Join(named, ", "), "other work")
	if more := len(q.Behind) - len(named); more > 0 {
		behind += fmt.Sprintf(" and %d more", more)
	}
	return "the task is queued for " + turns[q.For] + ", behind " + behind
}
