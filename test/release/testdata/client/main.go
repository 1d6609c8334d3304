// Command client is built against a release's shared/client. Its arguments are a NATS URL, and the key files of the
// operator and of bot.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func main() {
	ctx := context.Background()
	owner, bot := connect(os.Args[2]), connect(os.Args[3])
	defer owner.Close()
	defer bot.Close()

	must(owner.Delegate(ctx, protocol.DirectiveSpec{
		ID: "notes", Holder: "bot",
		Grant: protocol.Grant{Workspaces: []string{"shop"}, Write: []string{"notes.txt"}, Expires: "8h"},
	}))
	result := must(bot.Run(ctx, protocol.TaskSpec{
		Proposer: protocol.Proposer{Files: map[string]string{"notes.txt": "done\n"}},
		Grant:    protocol.Grant{Checks: []protocol.Check{{File: "notes.txt", Contains: "done"}}},
	}))
	fmt.Println(result.Status, result.Reason, result.Changed)

	_, err := bot.Approve(ctx, result.Task, result.Change)
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok {
		fmt.Println(refusal.Status, refusal.Reason)
	}
	result = must(owner.Approve(ctx, result.Task, result.Change))
	fmt.Println(result.Status, result.Approvals)

	for event, err := range owner.Follow(ctx, result.Task, 0) {
		if kind := must(event, err).Kind; kind == protocol.KindTaskCompleted || kind == protocol.KindTaskStopped {
			fmt.Println(kind)
			return
		}
	}
}

func connect(keyFile string) *client.Client {
	return must(client.Connect(client.Config{URL: os.Args[1], Seed: must(os.ReadFile(keyFile))}))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
