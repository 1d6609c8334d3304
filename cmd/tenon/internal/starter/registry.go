package starter

import (
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/tenon-runtime/tenon/shared/command/sandbox/toolchain"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A User is whose settings say where packages come from.
type User struct {
	Getenv func(name string) string
	// Root is the host's whole file system.
	Root fs.FS
}

// text returns a file of settings, by its absolute path.
func (u User) text(file string) string {
	if !path.IsAbs(file) {
		return ""
	}
	return repo{fsys: u.Root}.text(path.Clean(file)[1:])
}

// place returns the path in a variable, or else one below the user's home.
func (u User) place(variable, standard string) string {
	if set := u.Getenv(variable); set != "" {
		return set
	}
	return path.Join(u.Getenv("HOME"), standard)
}

func (u User) config(name string) string {
	return u.text(path.Join(u.place("XDG_CONFIG_HOME", ".config"), name))
}

// settings reads lines of the form name = value. Sections count for nothing.
func settings(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(line, "="); ok {
			found[strings.TrimSpace(name)] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	return found
}

// A draft is a setup step while it is put together.
type draft struct {
	protocol.SetupStep
	lockfile string
	// installs starts the note on installing by hand, which the step makes needless.
	installs string
	// unusable says that a registry cannot be written down, and needsLogin that one has a credential.
	unusable, needsLogin bool
}

// reach adds a registry's host to the step's net, and returns its URL without any credential. A path that
// could hold one passes only if the project's own lockfile shows it.
func (d *draft) reach(r repo, registry string) string {
	u, err := url.Parse(registry)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" {
		d.unusable = true
		return ""
	}
	if !toolchain.PlainPath(u.Path) && !r.mentions(u.Host+strings.TrimSuffix(u.Path, "/"), d.lockfile) {
		d.unusable = true
	}
	d.needsLogin = d.needsLogin || u.User != nil || u.RawQuery != ""
	if u.Hostname() == "localhost" {
		u.Host = strings.Replace(u.Host, "localhost", "127.0.0.1", 1) // no name may lead to loopback
	}
	if _, err := protocol.ParseHost(u.Host); err != nil || strings.Contains(u.Host, "*") {
		d.unusable = true
	}
	d.Net = union(d.Net, []string{u.Host})
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
