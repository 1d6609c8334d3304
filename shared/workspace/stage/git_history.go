package stage

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// addHistory gives g the source's refs and HEAD, its stash, and any merge that is under way.
func (g *privateGit) addHistory(ctx context.Context, source gitrepo.Repo) (err error) {
	if g.files["HEAD"], err = head(ctx, source); err != nil {
		return err
	}
	if err := g.addRefs(ctx, source); err != nil {
		return err
	}
	if err := g.addFiles(source.CommonDir, "shallow", "logs/refs/stash"); err != nil {
		return err
	}
	return g.addFiles(source.GitDir, "ORIG_HEAD", "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "info/sparse-checkout")
}

// addFiles copies those of the files that dir has.
func (g *privateGit) addFiles(dir string, names ...string) error {
	for _, name := range names {
		data, err := gitrepo.ReadSetting(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if data != nil {
			g.files[name] = data
		}
	}
	return nil
}

func (g *privateGit) addRefs(ctx context.Context, source gitrepo.Repo) error {
	refs, err := source.Run(ctx, nil, "for-each-ref", "--format=%(objectname) %(refname) %(symref) %(upstream)",
		"refs/heads", "refs/tags", "refs/remotes", "refs/notes", "refs/replace", "refs/stash")
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for line := range strings.Lines(string(refs)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		if len(fields) != 4 || !filepath.IsLocal(fields[1]) {
			return fmt.Errorf("git listed the ref %.200q; see that git for-each-ref works in %q", line, source.Top)
		}
		id, name, target, upstream := fields[0], fields[1], fields[2], fields[3]
		if target != "" {
			g.files[name] = []byte("ref: " + target + "\n")
		} else {
			names[name] = true
			g.files["packed-refs"] = append(g.files["packed-refs"], id+" "+name+"\n"...)
		}
		// A stage can reach no remote, so a branch follows the copy of its upstream.
		if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok && upstream != "" {
			g.set("branch."+branch+".remote", ".")
			g.set("branch."+branch+".merge", upstream)
		}
	}
	for _, remote := range remotesToSwitchTo(names) {
		g.settings = append(g.settings, g.Config.Only("remote."+remote+".fetch")...)
	}
	return nil
}

// remotesToSwitchTo lists the remotes with a branch that is not yet a local one. git switch finds such a branch
// through the remote's refspecs.
func remotesToSwitchTo(refs map[string]bool) (remotes []string) {
	for name := range refs {
		rest, isRemote := strings.CutPrefix(name, "refs/remotes/")
		if remote, branch, _ := strings.Cut(rest, "/"); isRemote && !refs["refs/heads/"+branch] {
			remotes = append(remotes, remote)
		}
	}
	slices.Sort(remotes)
	return slices.Compact(remotes)
}

// head returns the repository's HEAD as a file.
func head(ctx context.Context, repo gitrepo.Repo) ([]byte, error) {
	file, err := gitrepo.ReadSetting(filepath.Join(repo.GitDir, "HEAD"))
	if inReftable := bytes.Contains(file, []byte("/.invalid")); err != nil || len(file) > 0 && !inReftable {
		return file, err
	}
	branch, err := repo.Line(ctx, nil, "symbolic-ref", "--quiet", "HEAD")
	if detached := gitrepo.ExitCode(err) == 1; !detached {
		return []byte("ref: " + branch + "\n"), err
	}
	id, err := repo.Resolve(ctx, "HEAD")
	return []byte(id + "\n"), err
}
