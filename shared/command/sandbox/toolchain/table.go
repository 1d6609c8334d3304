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

// folder is where a tool keeps its things.
type folder struct {
	variable string // names the folder, to the caller and to the command
	standard string // the default, under the user's home or the XDG folder that replaces its start
}

// xdgFolders are the variables that move a standard folder of the home.
var xdgFolders = map[string]string{
	".cache/": "XDG_CACHE_HOME", ".config/": "XDG_CONFIG_HOME", ".local/share/": "XDG_DATA_HOME", ".local/state/": "XDG_STATE_HOME",
}

// manager is a tool that keeps its installations or packages in a folder of
// its own. Only the listed parts become readable, never its credentials.
type manager struct {
	programs []string // any of these on PATH switches it on, and so do its shims
	folder
	parts []string // globs; one that matches links shows the installations that they lead to
}

var managers = []manager{
	{[]string{"rustup", "cargo"}, folder{"RUSTUP_HOME", ".rustup"}, []string{"toolchains", "toolchains/*", "settings.toml", "update-hashes", "downloads", "tmp"}},
	{[]string{"pyenv", "python3", "python"}, folder{"PYENV_ROOT", ".pyenv"}, []string{"bin", "libexec", "plugins", "pyenv.d", "shims", "versions", "versions/*", "version"}},
	{[]string{"python3", "python"}, folder{"PYTHONUSERBASE", ".local"}, []string{"lib/python3*"}},
	{[]string{"rbenv", "ruby"}, folder{"RBENV_ROOT", ".rbenv"}, []string{"bin", "libexec", "plugins", "rbenv.d", "shims", "versions", "versions/*", "version"}},
	{[]string{"node"}, folder{"NVM_DIR", ".nvm"}, []string{"nvm.sh", "nvm-exec", "alias", "versions"}},
	{[]string{"volta"}, folder{"VOLTA_HOME", ".volta"}, []string{"bin", "tools", "layout.*"}},
	{[]string{"asdf"}, folder{"ASDF_DATA_DIR", ".asdf"}, []string{"asdf.sh", "bin", "lib", "libexec", "installs", "installs/*/*", "plugins", "shims"}},
	{[]string{"mise"}, miseData, []string{"installs", "installs/*/*", "migrations", "plugins", "shims"}},
	{[]string{"uv"}, folder{"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"}, []string{"."}},
}

// credentialFiles can lie among the readable parts of an installation or of a manager's folder:
// the remote of a plugin's clone, and the settings of npm config --global.
var credentialFiles = []string{"plugins/*/.git/config", "etc/npmrc", "versions/node/*/etc/npmrc", "installs/node*/*/etc/npmrc"}

// versionVariables choose a version, and pass from the caller to the command.
// The managers' other variables stay behind, since some are tokens.
var versionVariables = []string{
	"ASDF_*_VERSION", "ASDF_TOOL_VERSIONS_FILENAME", "ASDF_DEFAULT_TOOL_VERSIONS_FILENAME",
	"MISE_*_VERSION", "MISE_ENV", "MISE_DISABLE_TOOLS", "MISE_ENABLE_TOOLS", "MISE_EXPERIMENTAL", "MISE_IDIOMATIC_VERSION_FILE_ENABLE_TOOLS",
	"PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "GOTOOLCHAIN",
	"UV_PYTHON", "UV_PYTHON_PREFERENCE", "UV_MANAGED_PYTHON", "UV_NO_MANAGED_PYTHON",
}

// versionFiles hold nothing but versions, and tools look for them in each folder above their own.
var versionFiles = []string{
	".tool-versions", ".python-version", ".ruby-version", ".nvmrc", ".node-version", "rust-toolchain", "rust-toolchain.toml",
}

// caches are the variables that move a cache, and its place in the cache folder.
var caches = map[string]string{
	"XDG_CACHE_HOME":   "xdg",
	"GOCACHE":          "go-build",
	"GOPATH":           "go",
	"GOMODCACHE":       "go-mod",
	"npm_config_cache": "npm",
	"PIP_CACHE_DIR":    "pip",
	"CARGO_HOME":       "cargo",
	"GRADLE_USER_HOME": "gradle",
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
