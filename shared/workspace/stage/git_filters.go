package stage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// A filter runs in the sandbox, perhaps without the user's keys and programs. Git must then stop, and not write what
// is stored, a pointer or ciphertext, in place of the content.

// The search for a filter's sample reads this many files, of at most this size.
const (
	maxSamples     = 100
	maxSampleBytes = 1 << 20
)

// smudgeGuard stops a filter that reports success and does nothing, as some do without their key. It is given the id
// of a blob that the filter alters in the workspace, and the command for that blob.
const smudgeGuard = `if [ "$(git cat-file blob %[1]s | (%[2]s
) 2>/dev/null | git hash-object --stdin)" = %[1]s ]; then
	echo "this filter does nothing in the sandbox; grant its key or program with --read or --env" >&2; exit 1
fi
`

// addFilters defines each of the repository's filters as required, since git carries on when another kind fails.
func (g *privateGit) addFilters(ctx context.Context, base *tree.Snapshot) error {
	for _, name := range filterNames(g.Config) {
		section := "filter." + name + "."
		process := g.Config.Values[section+"process"]
		clean := cmp.Or(g.Config.Values[section+"clean"], "cat")
		smudge := cmp.Or(g.Config.Values[section+"smudge"], "cat")
		switch {
		case name == "lfs":
			clean, smudge = lfsPrelude+clean, lfsPrelude+smudge
			if process != "" {
				process = lfsPrelude + process
			}
		case process == "" && smudge != "cat":
			sample, err := g.sample(ctx, base, name)
			if err != nil {
				return err
			}
			if sample != nil {
				smudge = fmt.Sprintf(smudgeGuard, sample.ID, forPath(smudge, sample.Path)) + smudge
			}
		}
		if process != "" {
			g.set(section+"process", process)
		}
		g.set(section+"clean", clean)
		g.set(section+"smudge", smudge)
		g.set(section+"required", "true")
	}
	return nil
}

func filterNames(config gitrepo.Config) (names []string) {
	for _, setting := range config.Settings {
		if section, name, _ := setting.Parts(); section == "filter" && name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// forPath puts a path in the place of %f, as git would. Git has yet to read the result, so %% stays.
func forPath(command, path string) string {
	quoted := "'" + strings.NewReplacer("'", `'\''`, "%", "%%").Replace(path) + "'"
	return strings.NewReplacer("%%", "%%", "%f", quoted).Replace(command)
}

// sample returns an unedited file of the workspace that the filter has made differ from its blob, or nil.
func (g *privateGit) sample(ctx context.Context, base *tree.Snapshot, filter string) (*gitrepo.Entry, error) {
	entries, err := g.filtered(ctx, base, filter)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries[:min(len(entries), maxSamples)] {
		content, err := base.Read(g.Dir + entry.Path)
		if err != nil {
			return nil, err
		}
		withLF := bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")) // which git does itself
		if g.Config.BlobID(content) != entry.ID && g.Config.BlobID(withLF) != entry.ID {
			return &entry, nil
		}
	}
	return nil, nil
}

// filtered lists the small, unedited files that pass through a filter.
func (g *privateGit) filtered(ctx context.Context, base *tree.Snapshot, filter string) (entries []gitrepo.Entry, err error) {
	var paths []byte
	asked := map[string]gitrepo.Entry{}
	for _, entry := range g.Index.Entries {
		file := base.Lookup(g.Dir + entry.Path)
		if file == nil || file.Type != change.TypeFile || file.Size > maxSampleBytes {
			continue
		}
		if file.Size == int64(entry.Stat.Size) && base.Time(g.Dir+entry.Path).Unix() == int64(entry.Stat.Mtime.Seconds) {
			asked[g.Prefix+entry.Path] = entry
			paths = append(paths, g.Prefix+entry.Path+"\x00"...)
		}
	}
	answers, err := g.Repo.Run(ctx, paths, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return nil, err
	}
	for answer := range slices.Chunk(gitrepo.Fields(answers), 3) {
		if path, value := answer[0], answer[2]; value == filter {
			entries = append(entries, asked[path])
		}
	}
	return entries, nil
}
