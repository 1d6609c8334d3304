package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// registrySettings are the variables, by prefix and in lower case, that say how this machine reaches its registries.
var registrySettings = []string{
	"http_proxy=", "https_proxy=", "no_proxy=", "ssl_cert_", "node_extra_ca_certs=", "npm_config_", "corepack_",
	"goenv=", "goproxy=", "gosumdb=", "gonosumdb=", "goauth=",
}

// InstallerEnv returns the NAME=value pairs that let go, npm, pnpm and corepack use the registries of the person who
// runs the tests. They can hold credentials, so they are for installers alone, and never for tenon.
func InstallerEnv(t testing.TB) []string {
	t.Helper()
	home, err := os.UserHomeDir()
	Must(t, err)
	config, err := os.UserConfigDir()
	Must(t, err)
	env := []string{"npm_config_userconfig=" + filepath.Join(home, ".npmrc"), "GOENV=" + filepath.Join(config, "go", "env")}
	for _, pair := range os.Environ() {
		if slices.ContainsFunc(registrySettings, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(pair), prefix) }) {
			env = append(env, pair)
		}
	}
	return env
}
