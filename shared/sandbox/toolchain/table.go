package toolchain

// prefixMarkers tell an installation from any other folder with a bin in it.
// The parent of a PATH entry is readable only if it holds one of them.
var prefixMarkers = []string{
	"pkg/tool",                         // Go
	"include/node",                     // Node
	"pyvenv.cfg", "lib/python3*/os.py", // Python
	"conda-meta",                                                    // conda
	"lib/rustlib",                                                   // Rust
	"lib/modules", "lib/jvm.cfg", "bin/m2.conf", "lib/gradle-*.jar", // Java
	"lib/ruby", // Ruby
	"Cellar",   // Homebrew
}

// manager is a tool that keeps its installations or packages in a folder of
// its own. Only the listed parts become readable, never its credentials.
type manager struct {
	programs []string // any of these on PATH switches it on
	variable string   // names the folder, to the caller and to the command
	folder   string   // the default, under the user's home
	parts    []string // globs
}

var managers = []manager{
	{[]string{"rustup", "cargo"}, "RUSTUP_HOME", ".rustup", []string{"toolchains", "settings.toml", "update-hashes", "downloads", "tmp"}},
	{[]string{"pyenv", "python3", "python"}, "PYENV_ROOT", ".pyenv", []string{"bin", "libexec", "plugins", "pyenv.d", "shims", "versions", "version"}},
	{[]string{"python3", "python"}, "PYTHONUSERBASE", ".local", []string{"lib/python3*"}},
	{[]string{"rbenv", "ruby"}, "RBENV_ROOT", ".rbenv", []string{"bin", "libexec", "plugins", "rbenv.d", "shims", "versions", "version"}},
	{[]string{"volta"}, "VOLTA_HOME", ".volta", []string{"bin", "tools", "layout.*"}},
	{[]string{"asdf"}, "ASDF_DATA_DIR", ".asdf", []string{"bin", "lib", "libexec", "installs", "plugins", "shims"}},
	{[]string{"mise"}, "MISE_DATA_DIR", ".local/share/mise", []string{"installs", "plugins", "shims"}},
	{[]string{"uv"}, "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", []string{"."}},
}

// homeFiles choose a manager's default versions, and hold no secrets. They are
// copied into the private home.
var homeFiles = []string{".tool-versions"}

// caches are the variables that move a cache, and its place in the cache folder.
var caches = map[string]string{
	"XDG_CACHE_HOME":    "xdg",
	"GOCACHE":           "go-build",
	"GOPATH":            "go",
	"GOMODCACHE":        "go-mod",
	"npm_config_cache":  "npm",
	"YARN_CACHE_FOLDER": "yarn",
	"PIP_CACHE_DIR":     "pip",
	"CARGO_HOME":        "cargo",
	"GRADLE_USER_HOME":  "gradle",
}

// settings keep tools from writing to the work folder or waiting on the network.
var settings = map[string]string{
	// These caches trust a file's size and time, so one shared between stages
	// could run the code of another state. Installed libraries bring their own.
	"PYTHONDONTWRITEBYTECODE": "1",
	"MYPY_CACHE_DIR":          "/dev/null",
	"RUFF_NO_CACHE":           "true",

	"PYTEST_ADDOPTS":                "-p no:cacheprovider",
	"npm_config_update_notifier":    "false",
	"PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
