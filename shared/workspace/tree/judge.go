package tree

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// maxSessions bounds the git processes of one scan, however many submodules it meets.
const maxSessions = 8

// judge asks git which names a scope's patterns match. Git is shown a scratch tree that holds only those patterns,
// so the answer is the same for a workspace, a stage and a candidate that exists nowhere yet.
// The zero judge is ready, and starts git when it is first asked.
type judge struct {
	mu       sync.Mutex
	sessions map[*repository]*session
}

// ask sets the Verdict of items, which lie in the workspace's folder dir.
func (j *judge) ask(ctx context.Context, sc *scope, dir string, items []*item) error {
	if sc == nil || len(items) == 0 {
		return nil
	}
	return j.askIn(ctx, sc, sc.repo.path(dir), items)
}

// askIn is ask for a folder as the repository spells it.
func (j *judge) askIn(ctx context.Context, sc *scope, dir string, items []*item) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := j.sessions[sc.repo]
	if s == nil {
		if j.sessions == nil || len(j.sessions) == maxSessions {
			j.close()
		}
		s = &session{shown: map[*scope]bool{}}
		j.sessions[sc.repo] = s
		err = s.start(ctx, sc.repo)
	}
	if s.err == nil && err == nil {
		err = s.ask(sc, dir, items)
	}
	if err != nil {
		s.err = fmt.Errorf("ask git what it ignores: %w", err)
	}
	return s.err
}

func (j *judge) close() {
	for _, s := range j.sessions {
		s.close()
	}
	j.sessions = map[*repository]*session{}
}

// session is one running git check-ignore, with its scratch tree.
type session struct {
	scratch string
	tree    *os.Root
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	shown   map[*scope]bool
	err     error
}

func (s *session) start(ctx context.Context, repo *repository) (err error) {
	if s.scratch, err = os.MkdirTemp("", "tenon-ignore-"); err != nil {
		return err
	}
	settings := append(repo.Config.Only("core.ignorecase"), gitrepo.Setting{Name: "core.excludesfile", Value: os.DevNull})
	git, err := gitrepo.NewPrivate(s.scratch, filepath.Join(s.scratch, ".git"), settings, map[string][]byte{"info/exclude": repo.Excludes})
	if err != nil {
		return err
	}
	if s.tree, err = os.OpenRoot(s.scratch); err != nil {
		return err
	}
	s.cmd = git.With("GIT_FLUSH=1").Command(ctx, "check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
	if s.in, err = s.cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := s.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	s.out = bufio.NewReader(out)
	return s.cmd.Start()
}

// show writes the scope's ignore files into the scratch tree.
func (s *session) show(sc *scope) error {
	for ; sc.parent != nil && !s.shown[sc]; sc = sc.parent {
		if err := s.tree.MkdirAll("./"+sc.dir, 0o700); err != nil {
			return err
		}
		if err := s.tree.WriteFile(sc.dir+ignoreFile, sc.patterns, 0o600); err != nil {
			return err
		}
		s.shown[sc] = true
	}
	return nil
}

func (s *session) ask(sc *scope, dir string, items []*item) error {
	if err := s.show(sc); err != nil {
		return err
	}
	var question strings.Builder
	for _, it := range items {
		// Some patterns match only folders, and git looks to see which it has.
		if it.Kind == kindFolder {
			if err := s.tree.MkdirAll(dir+it.Name, 0o700); err != nil {
				return err
			}
		}
		question.WriteString("./" + dir + it.Name + "\x00") // "./" keeps a leading ":" from being magic
	}
	// Git answers as it reads, so a long question would fill both pipes. A failed write shows as a missing answer.
	go func() { _, _ = io.WriteString(s.in, question.String()) }()
	for _, it := range items {
		var answer [4]string // source, line, pattern, path
		for i := range answer {
			field, err := s.out.ReadString(0)
			if err != nil {
				return fmt.Errorf("no answer for %q: %w", dir+it.Name, err)
			}
			answer[i] = field[:len(field)-1]
		}
		if it.Verdict = unmatched; answer[0] != "" && !strings.HasPrefix(answer[2], "!") {
			it.Verdict = matched
		}
	}
	return nil
}

func (s *session) close() {
	if s.cmd != nil && s.cmd.Process != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
	if s.tree != nil {
		_ = s.tree.Close()
	}
	_ = os.RemoveAll(s.scratch)
}
