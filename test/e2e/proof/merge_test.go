package proof

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

// blob returns the bytes with a hash, from a file or from an event.
func (f *forger) blob(hash string) string {
	f.t.Helper()
	digits := strings.TrimPrefix(hash, "sha256:")
	if file := f.files["blobs/"+digits]; file != nil {
		return string(file.Data)
	}
	for _, e := range f.events {
		for i := 0; e.at("data.inline."+strconv.Itoa(i)) != nil; i++ {
			if data, _ := base64.StdEncoding.DecodeString(e.text("data.inline." + strconv.Itoa(i))); fmt.Sprintf("%x", sha256.Sum256(data)) == digits {
				return string(data)
			}
		}
	}
	f.t.Fatalf("the export has no blob %q", hash)
	return ""
}

// store adds a blob, and returns the digits of its hash.
func (f *forger) store(data string) string {
	digits := fmt.Sprintf("%x", sha256.Sum256([]byte(data)))
	f.files["blobs/"+digits] = &fstest.MapFile{Data: []byte(data)}
	return digits
}

func (f *forger) entry(content string) string {
	return fmt.Sprintf("f:644:%d:%s", len(content), f.store(content))
}

// rewrite puts an altered blob in the place of the one in a field, wherever that is cited.
func (f *forger) rewrite(e *node, field string, alter func(string) string) {
	f.t.Helper()
	old := f.blob(e.text(field))
	if alter(old) == old {
		f.t.Fatalf("the blob in %s stays as it is: %q", field, old)
	}
	f.replace(e.text(field), "sha256:"+f.store(alter(old)))
}

var listStep = regexp.MustCompile(`(f:\S+) (f:\d+:\d+:(\w+)) src/list.txt\x00`)

// rewriteList alters the text that a merged change leaves in src/list.txt.
func (f *forger) rewriteList(e *node, field string, pairs ...string) {
	f.rewrite(e, field, func(change string) string {
		step := listStep.FindStringSubmatch(change)
		return strings.Replace(change, step[2], f.entry(strings.NewReplacer(pairs...).Replace(f.blob(step[3]))), 1)
	})
}

func TestCorruptionsOfMerges(t *testing.T) {
	t.Parallel()
	const altered = "does not make the edits"
	landing := func(f *forger) *node { return f.of("merged", "change.rebased") }
	undo := func(f *forger) *node {
		return f.find("action.started", "data.action", f.find("action.requested", "data.kind", "undo").text("seq"))
	}
	var corruptions []corruption
	for _, m := range []struct {
		name, field string
		find        func(*forger) *node
	}{
		{"a landing", "data.merged", landing},
		{"an undo", "data.merged", undo},
		{"a retry", "data.change", func(f *forger) *node { return f.of("retried", "change.observed") }},
	} {
		lines := func(pairs ...string) func(*forger) {
			return func(f *forger) { f.rewriteList(m.find(f), m.field, pairs...) }
		}
		corruptions = append(corruptions, []corruption{
			{m.name + " that adds a line", "merge", altered, lines("d\ne\n", "d\nmine\ne\n")},
			{m.name + " that drops a line", "merge", altered, lines("h\ni\n", "i\n")},
			{m.name + " that moves a line", "merge", altered, lines("d\ne\n", "e\nd\n")},
			{m.name + " that adds a file", "merge", altered, func(f *forger) {
				f.rewrite(m.find(f), m.field, func(change string) string { return change + "- " + f.entry("mine\n") + " src/z.txt\x00" })
			}},
			{m.name + " that drops a file", "merge", altered, func(f *forger) {
				f.rewrite(m.find(f), m.field, func(change string) string { return listStep.ReplaceAllString(change, "") })
			}},
			{m.name + " that moves a file", "merge", altered, func(f *forger) {
				f.rewrite(m.find(f), m.field, func(change string) string {
					return listStep.ReplaceAllString(change, "$1 - src/list.txt\x00- $2 src/list2.txt\x00")
				})
			}},
			{m.name + " with no derivation", "blob", "derivation", func(f *forger) { f.edit(m.find(f), "data.derivation", otherHash) }},
		}...)
	}
	rewrite := func(old, with string) func(*forger) { return func(f *forger) { f.replace(old, with) } }
	never := rewrite(`"land":"after-accept"`, `"land":"after-accept","merge":"never"`)
	testCorruptions(t, threadExport(t), append(corruptions, []corruption{
		{"an edit that its derivation moves too", "merge", "among other lines", func(f *forger) {
			f.rewriteList(landing(f), "data.merged", "NEW\nc\n", "c\nNEW\n")
			f.rewrite(landing(f), "data.derivation", strings.NewReplacer("\n2 2 0 1 0\n", "\n2 3 0 1 0\n").Replace)
		}},
		{"a merge under merge: never", "merge", "change.rebased: it is a merge, and", func(f *forger) {
			f.edit(f.of("merged", "task.created"), "data.grant.merge", `"never"`)
		}},
		{"a merge of files", "merge", "change.rebased: it is a merge of files", rewrite(`,"merge":"lines"`, "")},
		{"a merge of files in their undo", "merge", "action.started: it is a merge of files", rewrite(`,"merge":"lines"`, "")},
		{"a merge of files in their retry", "merge", "change.observed: it is a merge of files", rewrite(`,"merge":"lines"`, "")},
		{"merge: lines under merge: never", "grant", "more in merge", never},
		{"a merged change that is let through under merge: never", "merge", "lets a merged change through", never},
		{"a landing that follows a rename out of scope", "scope", "scope.resolved: the change touches \"src/second.txt\"", rewrite("src/locked.txt", "src/second.txt")},
		{"an undo that follows a rename out of scope", "scope", "follows a rename", rewrite("src/locked.txt", "src/third.txt")},
		{"a merged change that is not held against the grant", "scope", "has not been held", func(f *forger) {
			f.drop(f.find("scope.resolved", "data.merged", landing(f).text("data.merged")))
		}},
		{"an apply of another change than the merged one", "merge", "names the merged change", func(f *forger) {
			f.edit(f.find("action.requested", "data.merged", landing(f).text("data.merged")), "data.merged", otherHash)
		}},
	}...))
}
