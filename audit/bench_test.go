package audit_test

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/tenon-runtime/tenon/audit"
)

var benchTasks = flag.Int("tasks", 5000, "the number of tasks in BenchmarkAudit's ledger")

var (
	citation = regexp.MustCompile(`"(?:seq|cause|request|decision|basis|call|check|action)":[1-9]\d*|"checks":\[\d+`)
	moment   = regexp.MustCompile(`"\d{4}-\d\d-\d\dT[\d:.]+Z"`)
	taskID   = regexp.MustCompile(`t-[0-9a-z]{8}\b`)
	link     = regexp.MustCompile(`"prev":"\w+"`)
)

// longExport writes the golden ledger up to its agent's task, and then that task again and again: an agent, a check,
// acceptance by policy and an apply. The tasks share their blobs.
func longExport(t testing.TB, tasks int) string {
	dir := filepath.Join(t.TempDir(), "export")
	must(t, os.CopyFS(dir, os.DirFS(golden)))
	private, public, err := note.GenerateKey(rand.Reader, "tenon-ledger")
	must(t, err)
	lines := strings.Split(strings.Replace(string(read(t, golden, "ledger.jsonl")), strings.TrimSpace(string(read(t, golden, "ledger.pub"))), public, 1), "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"agent":[`) })
	task := lines[first : first+1+slices.IndexFunc(lines[first:], func(line string) bool { return strings.Contains(line, `"task.completed"`) })]

	file, err := os.Create(filepath.Join(dir, "ledger.jsonl"))
	must(t, err)
	w := chainer{out: bufio.NewWriter(file)}
	for _, line := range lines[:first] {
		w.add(line)
	}
	templates, cited := templatesOf(task)
	for i := range tasks {
		for k, template := range templates {
			values := []any{i}
			for _, seq := range cited[k] {
				values = append(values, seq+i*len(task))
			}
			w.add(fmt.Sprintf(template, values...))
		}
	}
	must(t, w.out.Flush())
	must(t, file.Close())

	signer, err := note.NewSigner(private)
	must(t, err)
	checkpoint, err := note.Sign(&note.Note{Text: fmt.Sprintf("tenon-ledger\n%d\n%s\n", w.size, w.root())}, signer)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "checkpoint"), checkpoint, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "ledger.pub"), []byte(public), 0o600))
	return dir
}

// templatesOf returns each line as a format, which takes a task's number and then the events that the line cites.
func templatesOf(lines []string) (templates []string, cited [][]int) {
	for _, line := range lines {
		var seqs []int
		line = moment.ReplaceAllString(strings.ReplaceAll(line, "%", "%%"), `"2999-01-01T00:00:00.123456Z"`)
		line = citation.ReplaceAllStringFunc(taskID.ReplaceAllString(line, "t-%08[1]d"), func(member string) string {
			name := strings.TrimRight(member, "0123456789")
			seq, _ := strconv.Atoi(member[len(name):])
			seqs = append(seqs, seq)
			return fmt.Sprintf("%s%%[%d]d", name, len(seqs)+1)
		})
		templates, cited = append(templates, line), append(cited, seqs)
	}
	return templates, cited
}

type chainer struct {
	out   *bufio.Writer
	prev  [sha256.Size]byte
	size  int
	peaks []tlog.Hash
}

func (c *chainer) add(text string) {
	at := link.FindStringIndex(text)
	line := fmt.Appendf(nil, `%s"prev":"%x"%s`, text[:at[0]], c.prev, text[at[1]:])
	c.prev, c.peaks = sha256.Sum256(line), append(c.peaks, tlog.RecordHash(line))
	for n := c.size; n%2 == 1; n /= 2 {
		c.merge()
	}
	c.size++
	_, _ = c.out.Write(append(line, '\n')) // Flush reports it
}

func (c *chainer) merge() {
	n := len(c.peaks)
	c.peaks = append(c.peaks[:n-2], tlog.NodeHash(c.peaks[n-2], c.peaks[n-1]))
}

func (c *chainer) root() tlog.Hash {
	for len(c.peaks) > 1 {
		c.merge()
	}
	return c.peaks[0]
}

func TestALedgerOfManyBatchesKeepsItsOrder(t *testing.T) {
	if report := run(t, longExport(t, 200), audit.Options{}); !report.OK || report.Approvals.Policy != 200 {
		t.Error(report)
	}
}

func BenchmarkAudit(b *testing.B) {
	dir := longExport(b, *benchTasks)
	cpu := func() float64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e3
	}
	events, began := 0.0, cpu()
	for b.Loop() {
		report, err := audit.Dir(b.Context(), dir, audit.Options{})
		if err != nil || !report.OK {
			b.Fatal(report, err)
		}
		events += float64(report.Events)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(events/float64(b.N), "events")
	b.ReportMetric(events/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric((cpu()-began)/events, "cpu-µs/event")
	b.ReportMetric(float64(memory.Sys)/(1<<20), "MiB")
}
