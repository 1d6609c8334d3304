package toolchain

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

var (
	requirementName = lazy.Regexp(`^[A-Za-z0-9._-]+`)
	nameSeparators  = lazy.Regexp(`[._-]+`)
	plainVersion    = lazy.Regexp(`^[\w.+!]+$`)
)

// buildHelpers are what build backends ask for only once they run.
var buildHelpers = []string{"editables", "wheel"}

// packageName returns the name in a requirement, as an index writes it.
func packageName(requirement string) string {
	return strings.ToLower(nameSeparators().ReplaceAllString(requirementName().FindString(strings.TrimSpace(requirement)), "-"))
}

// uvArchives lists the unpacked wheels in the user's cache that uv may install for the project:
// the locked ones that its virtual environment lacks, and all that builds its own packages.
func (p *preparation) uvArchives(cache string) []string {
	var lock struct {
		Package []struct {
			Name, Version string
			Source        struct{ Editable, Directory string }
		}
	}
	_ = readTOML(filepath.Join(p.run.Host.Work, "uv.lock"), &lock) // uv reports a fault in the candidate's files

	archives := map[string]bool{}
	projects := []string{"."}
	for _, locked := range lock.Package {
		name := packageName(locked.Name)
		if dir := locked.Source.Editable + locked.Source.Directory; filepath.IsLocal(dir) {
			projects = append(projects, dir)
		} else if plainVersion().MatchString(locked.Version) && !p.installed(name, locked.Version) {
			for _, archive := range cachedWheels(cache, name, locked.Version) {
				archives[archive] = true
			}
		}
	}

	needed := slices.Clone(buildHelpers)
	for _, dir := range projects {
		needed = append(needed, buildRequirements(filepath.Join(p.run.Host.Work, dir))...)
	}
	seen := map[string]bool{"": true}
	for i := 0; i < len(needed); i++ {
		name := packageName(needed[i])
		if seen[name] {
			continue
		}
		seen[name] = true
		for _, archive := range cachedWheels(cache, name, "*") {
			archives[archive] = true
			needed = append(needed, wheelRequirements(archive)...)
		}
	}
	return slices.Sorted(maps.Keys(archives))
}

// installed reports whether the command has a package in the workspace's virtual environment.
func (p *preparation) installed(name, version string) bool {
	venv := filepath.Join(p.run.Workspace, ".venv")
	record := "lib/python*/site-packages/" + strings.ReplaceAll(name, "-", "_") + "-" + version + ".dist-info"
	return slices.Contains(p.granted, venv) && len(glob(venv, record)) > 0
}

// cachedWheels follows the links by which uv's cache names its archives.
func cachedWheels(cache, name, version string) []string {
	var archives []string
	for _, index := range []string{"pypi", "index/*"} {
		for _, link := range glob(cache, "wheels-v*/"+index+"/"+name+"/"+version+"-*") {
			if archive := resolved(link); within(archive, resolved(cache)) && strings.HasPrefix(filepath.Base(filepath.Dir(archive)), "archive-") {
				archives = append(archives, archive)
			}
		}
	}
	return archives
}

func buildRequirements(project string) []string {
	var content struct {
		Build struct{ Requires []string } `toml:"build-system"`
	}
	_ = readTOML(filepath.Join(project, "pyproject.toml"), &content)
	if content.Build.Requires == nil {
		return []string{"setuptools"}
	}
	return content.Build.Requires
}

func wheelRequirements(archive string) []string {
	var requirements []string
	for _, metadata := range glob(archive, "*.dist-info/METADATA") {
		for line := range strings.Lines(readText(metadata)) {
			if requirement, ok := strings.CutPrefix(line, "Requires-Dist:"); ok && !strings.Contains(requirement, "extra ==") {
				requirements = append(requirements, requirement)
			}
		}
	}
	return requirements
}
