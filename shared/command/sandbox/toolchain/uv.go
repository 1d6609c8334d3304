package toolchain

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"
)

// uvCache is in the private home.
const uvCache = ".cache/uv"

type uvSettings struct {
	Preference string `toml:"python-preference"`
	CacheDir   string `toml:"cache-dir"`
	IndexURL   string `toml:"index-url"`
	Index      []struct {
		URL     string
		Default bool
	}
}

// prepareUv carries over the user's choice of Python, and lends uv's cache to a project.
func (p *preparation) prepareUv() {
	if !p.user.hasAny("uv") {
		return
	}
	config := p.user.locate(folder{standard: ".config/uv"})
	var settings uvSettings
	_ = readTOML(cmp.Or(p.user.env["UV_CONFIG_FILE"], filepath.Join(config, "uv.toml")), &settings) // a fault must not stop other tools
	kept := map[string]string{}
	if settings.Preference != "" {
		kept["python-preference"] = settings.Preference
	}
	if index := p.uvIndex(settings); index != "" {
		kept["index-url"] = index
	}
	p.writeTOML(".config/uv/uv.toml", kept)
	if pin := readText(p.uvPin(config)); pin != "" {
		p.write(".config/uv/.python-version", pin)
	}

	if p.run.Remote || p.run.Proxied {
		return
	}
	p.vars["UV_OFFLINE"] = "1"
	if !p.has("pyproject.toml", "uv.lock") {
		return
	}
	cache := cmp.Or(p.user.env["UV_CACHE_DIR"], settings.CacheDir, p.user.locate(folder{standard: ".cache/uv"}))
	if !p.addParts(cache, "archive-v*") {
		return
	}
	for _, bucket := range []string{"wheels-v*", "simple-v*", "flat-index-v*", "sdists-v*/pypi", "sdists-v*/index"} {
		p.lend(uvCache, cache, bucket, "*")
	}
	// To build the project, uv adds an archive, so that folder cannot be a link. Nor does uv
	// follow a link to an archive. So it gets those that it may install, file by file.
	for _, archive := range p.uvArchives(cache) {
		p.lendFiles(filepath.Join(uvCache, filepath.Base(filepath.Dir(archive)), filepath.Base(archive)), archive)
	}
	p.vars["UV_CACHE_DIR"] = filepath.Join(p.run.Inside.Home, uvCache)
	p.vars["UV_LINK_MODE"] = "copy"
}

// uvPin returns the file that uv falls back on in the workspace. It looks above a folder only if that is no project.
func (p *preparation) uvPin(config string) string {
	for _, file := range p.outerFiles(".python-version") {
		if filepath.Dir(file) == p.run.Workspace || !p.has("pyproject.toml") {
			return file
		}
	}
	return filepath.Join(config, ".python-version")
}

// uvIndex returns the user's default index, without which uv takes the lockfile for outdated.
// A token can be any part of a URL, so it passes only as the workspace's lockfile already shows it.
func (p *preparation) uvIndex(settings uvSettings) string {
	configured := settings.IndexURL
	for _, index := range settings.Index {
		if index.Default {
			configured = index.URL
		}
	}
	index, err := url.Parse(cmp.Or(p.user.env["UV_DEFAULT_INDEX"], p.user.env["UV_INDEX_URL"], configured))
	if err != nil || index.Host == "" {
		return ""
	}
	index.User = nil
	if p.run.Reaches != nil && p.reachable(index.String()) != "" {
		return p.reachable(index.String())
	}
	lock := filepath.Join(p.run.Workspace, "uv.lock")
	if p.ignored(lock) || !p.user.isVersionFile(lock) || !strings.Contains(readText(lock), `"`+strings.TrimSuffix(index.String(), "/")) {
		return ""
	}
	return index.String()
}
