package client_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestExamples(t *testing.T) {
	s := harness.Start(t)
	s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
	s.AddActor("bot")
	s.AddActor("reviewer")
	t.Setenv("TENON_HOME", s.Home)
	t.Setenv("TENON_SERVER", s.URL)

	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	harness.Must(t, err)
	defer out.Close()
	stdout := os.Stdout
	os.Stdout = out
	ExampleClient_Run()
	ExampleClient_Approve()
	ExampleClient_Delegate()
	ExampleClient_Follow()
	os.Stdout = stdout

	got, err := os.ReadFile(out.Name())
	harness.Must(t, err)
	source, err := os.ReadFile("example_test.go")
	harness.Must(t, err)
	var want string
	for _, block := range regexp.MustCompile(`// Prints:\n((?:\t// .*\n)+)`).FindAllStringSubmatch(string(source), -1) {
		want += strings.ReplaceAll(block[1], "\t// ", "")
	}
	if string(got) != want {
		t.Errorf("the examples print:\n%s\nand say that they print:\n%s", got, want)
	}
}

func TestAgainstAStack(t *testing.T) {
	s := harness.Start(t)
	dir := s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
	owner, ctx := s.Client("owner"), t.Context()
	auto := protocol.Grant{Checks: []protocol.Check{{File: "notes.txt"}}, Accept: []string{protocol.Auto}}

	t.Run("a patch keeps bytes that are not UTF-8", func(t *testing.T) {
		patch := "--- /dev/null\n+++ b/latin.txt\n@@ -0,0 +1 @@\n+caf\xe9\n"
		_, err := owner.Run(ctx, protocol.TaskSpec{Grant: auto, Proposer: protocol.Proposer{Patch: patch}})
		if got := harness.ReadFiles(t, dir)["latin.txt"]; err != nil || got != "caf\xe9\n" {
			t.Errorf("landed %q, %v", got, err)
		}
		_, err = owner.Run(ctx, protocol.TaskSpec{Proposer: protocol.Proposer{Files: map[string]string{"a": "caf\xe9"}}})
		if refusal, ok := errors.AsType[*protocol.Refusal](err); !ok || refusal.Field != "files" {
			t.Errorf("files that JSON would alter gave %v", err)
		}
	})
	t.Run("a blob comes whole, in as many parts as it takes", func(t *testing.T) {
		text := strings.Repeat("0123456789abcde\n", 5*protocol.BlobChunk/2/16)
		r, err := owner.Run(ctx, protocol.TaskSpec{Grant: auto, Proposer: protocol.Proposer{Files: map[string]string{"big.txt": text}}})
		harness.Must(t, err)
		got, err := owner.Blob(ctx, r.Task, protocol.HashOf([]byte(text)))
		if err != nil || string(got) != text {
			t.Errorf("got %d of %d bytes, %v", len(got), len(text), err)
		}
	})
	t.Run("output comes while the agent runs, and cancel ends it", func(t *testing.T) {
		r, err := owner.Submit(ctx, protocol.TaskSpec{Proposer: protocol.Proposer{Agent: []string{"sh", "-c", "echo thinking; sleep 600"}}})
		harness.Must(t, err)
		var seen []byte
		for chunk, err := range owner.Output(ctx, r.Task) {
			harness.Must(t, err)
			if seen = append(seen, chunk.Data...); bytes.Contains(seen, []byte("thinking")) {
				break
			}
		}
		if r, err = owner.Cancel(ctx, r.Task, ""); err != nil || r.Status != protocol.StatusCancelled {
			t.Errorf("after %q, cancel gave %s, %v", seen, r.Status, err)
		}
	})
	t.Run("an approval by prefix is signed over the whole id", func(t *testing.T) {
		r, err := owner.Run(ctx, protocol.TaskSpec{Proposer: protocol.Proposer{Agent: []string{"sh", "-c", "echo done > notes.txt"}}})
		harness.Must(t, err)
		_, err = owner.Approve(ctx, r.Task[:len(r.Task)-1], r.Change)
		harness.Must(t, err)
		seed, err := os.ReadFile(s.KeyFile("owner"))
		harness.Must(t, err)
		key, err := nkeys.ParseDecoratedUserNKey(seed)
		harness.Must(t, err)
		approval := harness.Data[protocol.ApprovalRecorded](t, s.Events(r.Task, protocol.KindApprovalRecorded)[0])
		harness.Must(t, key.Verify(protocol.ApprovalMessage(r.Task, r.Change), approval.Signature))
	})
	t.Run("events are the ledger's own lines", func(t *testing.T) {
		prev := strings.Repeat("0", 64)
		for event, err := range owner.Events(ctx, "", 0) {
			if err != nil || event.Prev != prev {
				t.Fatalf("event %d follows %s, want %s (%v)", event.Seq, event.Prev, prev, err)
			}
			prev = protocol.HashOf(event.Line).Hex()
		}
	})
	t.Run("follow ends with its context", func(t *testing.T) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var last error
		for _, last = range owner.Follow(ctx, "", 0) {
			cancel()
		}
		if !errors.Is(last, context.Canceled) {
			t.Errorf("it ended with %v", last)
		}
	})
	t.Run("keys", func(t *testing.T) {
		if _, err := client.Connect(client.Config{URL: s.URL, Seed: []byte("UNOTASEED")}); !errors.Is(err, client.ErrBadKey) {
			t.Errorf("a malformed key gave %v", err)
		}
		stranger, _ := nkeys.CreateUser()
		public, _ := stranger.PublicKey()
		if _, err := client.Connect(client.Config{URL: s.URL, Key: public, Sign: stranger.Sign}); !errors.Is(err, client.ErrNotAdmitted) {
			t.Errorf("an unknown key gave %v", err)
		}
	})
}

func TestOnlyTheLastPageOfEventsIsTheEnd(t *testing.T) {
	s := harness.Start(t)
	s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
	owner, ctx := s.Client("owner"), t.Context()
	var tasks []protocol.TaskID
	for range 40 { // more bytes than a page has room for
		r, err := owner.Run(ctx, protocol.TaskSpec{Objective: strings.Repeat("x", protocol.MaxText), Proposer: protocol.Proposer{Files: map[string]string{"a": "a"}}})
		harness.Must(t, err)
		tasks = append(tasks, r.Task)
	}
	for _, request := range []protocol.LogRequest{{}, {Limit: 100}, {Task: tasks[0], Limit: 3}} {
		var page protocol.Log
		pages := 0
		for ; !page.End; pages++ {
			harness.Must(t, owner.Do(ctx, protocol.VerbLogRead, request, &page))
			for _, line := range page.Events {
				var event protocol.Event
				harness.Must(t, json.Unmarshal(line, &event))
				request.After = event.Seq
			}
			if len(page.Events) == 0 && !page.End {
				t.Fatalf("%+v gave an empty page that is not the end", request)
			}
		}
		harness.Must(t, owner.Do(ctx, protocol.VerbLogRead, request, &page))
		if pages < 2 || len(page.Events) > 0 {
			t.Errorf("%+v ended after %d pages, and %d events follow", request, pages, len(page.Events))
		}
	}
}
