package view

import (
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

var turns = map[protocol.Turn]string{
	protocol.TurnAgent: "an agent's slot", protocol.TurnCheck: "a check's slot", protocol.TurnLanding: "the workspace",
}

func queuedMessage(q *protocol.Queued) string {
	var behind []string
	for _, id := range q.Behind {
		behind = append(behind, string(id))
	}
	return "the task is queued for " + turns[q.For] + ", behind " + strings.Join(behind, ", ")
}
