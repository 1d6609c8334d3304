package stage_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/workspace/stage"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

func BenchmarkGoSource(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	Must(b, err)
	dir := b.TempDir()
	Must(b, os.CopyFS(dir, os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src"))))
	Repo(b, dir, nil)
	b.Run("first scan", func(b *testing.B) {
		for b.Loop() {
			scan(b, dir)
		}
	})
	b.Run("first stage", func(b *testing.B) {
		req := stage.Request{Base: scan(b, dir)}
		for b.Loop() {
			acquire(b, newPool(b, stage.DefaultMaxBytes), req)
		}
	})
	benchmarkWarm(b, dir)
}

func BenchmarkTinyFolder(b *testing.B) {
	benchmarkWarm(b, Write(b, b.TempDir(), Files{"make.bash": "", "a": "", "b": ""}))
}

func benchmarkWarm(b *testing.B, dir string) {
	scanner, pool := tree.NewScanner(dir, ""), newPool(b, stage.DefaultMaxBytes)
	base, err := scanner.Scan(b.Context())
	Must(b, err)
	edit := func(b *testing.B, text string) {
		st, err := pool.Acquire(b.Context(), stage.Request{Base: base})
		Must(b, err)
		Write(b, st.Dir, Files{"make.bash": text})
		c, _, err := st.Change(b.Context())
		if Must(b, err); len(c) != 1 {
			b.Fatalf("changed %q", c.Paths())
		}
		Must(b, st.Release())
	}
	edit(b, "first")
	time.Sleep(time.Second / 10) // stamps must be old enough to trust
	edit(b, "second")
	b.Run("warm scan", func(b *testing.B) {
		for b.Loop() {
			_, err := scanner.Scan(b.Context())
			Must(b, err)
		}
	})
	b.Run("reset, diff and release", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			edit(b, fmt.Sprint(i))
		}
	})
}
