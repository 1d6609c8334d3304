package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// The examples need a deployment, such as `tenon up`, with the workspace shop and the actors bot and reviewer.
// TestExamples gives them one and checks what they print.
func connect(actor string) *client.Client {
	seed, err := os.ReadFile(filepath.Join(os.Getenv("TENON_HOME"), "actors", actor+".nk"))
	if err != nil {
		log.Fatal(err)
	}
	c, err := client.Connect(client.Config{URL: os.Getenv("TENON_SERVER"), Seed: seed})
	if err != nil {
		log.Fatal(err)
	}
	return c
}

// A change that passes its check lands with no review. Run again, its key finds the same task.
func ExampleClient_Run() {
	owner := connect("owner")
	defer owner.Close()

	spec := protocol.TaskSpec{
		Key:       "notes-1",
		Workspace: "shop",
		Proposer:  protocol.Proposer{Files: map[string]string{"notes.txt": "done\n"}},
		Grant: protocol.Grant{
			Checks: []protocol.Check{{File: "notes.txt", Contains: "done"}},
			Accept: []string{protocol.Auto},
		},
	}
	for range 2 {
		result, err := owner.Run(context.Background(), spec)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Status, result.Changed, "replayed:", result.Replayed)
	}
	// Prints:
	// completed [notes.txt] replayed: false
	// completed [notes.txt] replayed: true
}

// An approval is of one change, and is signed with the approver's key. Nobody approves what they supplied.
func ExampleClient_Approve() {
	ctx := context.Background()
	owner, reviewer := connect("owner"), connect("reviewer")
	defer owner.Close()
	defer reviewer.Close()

	result, err := owner.Run(ctx, protocol.TaskSpec{
		Workspace: "shop",
		Proposer:  protocol.Proposer{Files: map[string]string{"prices.txt": "tea 3\n"}},
		Grant:     protocol.Grant{Accept: []string{"owner", "reviewer"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, result.Reason)

	_, err = owner.Approve(ctx, result.Task, result.Change)
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok {
		fmt.Println(refusal.Status, refusal.Reason)
	}
	if result, err = reviewer.Approve(ctx, result.Task, result.Change); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, result.Approvals)
	// Prints:
	// waiting approval_needed
	// denied self_acceptance
	// completed [reviewer]
}

// The holder of a directive can do nothing outside it.
func ExampleClient_Delegate() {
	ctx := context.Background()
	owner, bot := connect("owner"), connect("bot")
	defer owner.Close()
	defer bot.Close()

	_, err := owner.Delegate(ctx, protocol.DirectiveSpec{
		ID: "docs", Holder: "bot",
		Grant: protocol.Grant{Workspaces: []string{"shop"}, Write: []string{"docs"}, Expires: "8h"},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := bot.Run(ctx, protocol.TaskSpec{Proposer: protocol.Proposer{Files: map[string]string{"Makefile": "test:\n"}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, result.Reason, result.Paths)
	// Prints:
	// denied out_of_scope [Makefile]
}

// Follow yields a task's events from the first, and then as they happen.
func ExampleClient_Follow() {
	ctx := context.Background()
	owner := connect("owner")
	defer owner.Close()

	result, err := owner.Submit(ctx, protocol.TaskSpec{
		Workspace: "shop",
		Proposer:  protocol.Proposer{Files: map[string]string{"todo.txt": "nothing\n"}},
		Grant:     protocol.Grant{Checks: []protocol.Check{{File: "todo.txt"}}, Accept: []string{protocol.Auto}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range owner.Follow(ctx, result.Task, 0) {
		if err != nil {
			log.Fatal(err)
		}
		switch event.Kind {
		case protocol.KindCheckCompleted, protocol.KindTaskAccepted:
			fmt.Println(event.Kind)
		case protocol.KindTaskCompleted, protocol.KindTaskStopped:
			fmt.Println(event.Kind)
			return
		}
	}
	// Prints:
	// check.completed
	// task.accepted
	// task.completed
}
