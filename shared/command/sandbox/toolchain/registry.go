package toolchain

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// prepareRegistries points npm, pip, uv and Go at the user's own registries, where the command may reach those.
func (p *preparation) prepareRegistries() {
	if p.run.Reaches == nil {
		return
	}
	p.prepareNpmRegistries()
	p.preparePythonIndex()
	p.prepareGoProxies()
}

func (p *preparation) prepareNpmRegistries() {
	saved := assignments(readText(cmp.Or(p.user.env["NPM_CONFIG_USERCONFIG"], p.user.locate(folder{"npm_config_userconfig", ".npmrc"}))))
	saved["registry"] = cmp.Or(p.user.env["npm_config_registry"], p.user.env["NPM_CONFIG_REGISTRY"], saved["registry"])
	var kept string
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		if registry := p.reachable(saved[name]); registry != "" && npmRegistry().MatchString(name) {
			kept += name + "=" + registry + "\n"
		}
	}
	if kept != "" {
		p.write(".npmrc", kept) // the project's own file still outranks it
	}
}

func (p *preparation) preparePythonIndex() {
	saved := assignments(readText(p.user.locate(folder{standard: ".pip/pip.conf"})) + "\n" + readText(p.user.locate(folder{"PIP_CONFIG_FILE", ".config/pip/pip.conf"})))
	if index := p.reachable(cmp.Or(p.user.env["PIP_INDEX_URL"], saved["index-url"])); index != "" {
		p.vars["PIP_INDEX_URL"] = index
	}
}

func (p *preparation) prepareGoProxies() {
	saved := assignments(readText(p.user.locate(folder{"GOENV", ".config/go/env"})))
	setting := func(name string) string { return cmp.Or(p.user.env[name], saved[name]) }
	var proxies []string
	for _, proxy := range strings.FieldsFunc(setting("GOPROXY"), func(r rune) bool { return r == ',' || r == '|' }) {
		if proxy == "direct" && len(proxies) > 0 {
			proxies = append(proxies, proxy)
		} else if proxy = p.reachable(proxy); proxy != "" {
			proxies = append(proxies, proxy)
		}
	}
	if len(proxies) > 0 {
		p.vars["GOPROXY"] = strings.Join(proxies, ",")
	}
	// Without these, a public proxy would learn the names of private modules.
	for _, name := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		if patterns := setting(name); patterns != "" && !strings.Contains(patterns, "@") {
			p.vars[name] = patterns
		}
	}
	if setting("GOSUMDB") == "off" {
		p.vars["GOSUMDB"] = "off"
	}
}

var (
	npmRegistry = lazy.Regexp(`^(@[\w.-]+:)?registry$`)
	// Some registries take a token as a part of the path. One that passes is made of short words.
	plainPath = lazy.Regexp(`^([/._+-]+([a-z]{1,12}\d?|v?\d{1,2}))*/?$`)
)

// reachable returns a registry's URL without its login, or "" if the command may not reach it or it may hold a token.
func (p *preparation) reachable(registry string) string {
	u, err := url.Parse(registry)
	if err != nil || !plainPath().MatchString(u.Path) {
		return ""
	}
	port, known := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if !known || !p.run.Reaches(u.Hostname(), cmp.Or(u.Port(), port)) {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// assignments reads lines of the form name = value. Sections count for nothing.
func assignments(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(line, "="); ok {
			found[strings.TrimSpace(name)] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	return found
}

// PlainPath reports whether the path of a registry's URL is unlikely to hold a token.
func PlainPath(path string) bool { return plainPath().MatchString(path) }
