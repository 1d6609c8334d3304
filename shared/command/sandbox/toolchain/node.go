package toolchain

import "path/filepath"

// prepareNode lends the package managers that corepack and pnpm have downloaded, and Yarn's global cache.
func (p *preparation) prepareNode() {
	if !p.user.hasAny("node", "pnpm") {
		return
	}
	corepack := p.user.locate(folder{"COREPACK_HOME", ".cache/node/corepack"})
	if p.lend(".corepack", corepack, "v1", "*/*") {
		p.vars["COREPACK_HOME"] = filepath.Join(p.run.Inside.Home, ".corepack")
		if defaults := readText(filepath.Join(corepack, "lastKnownGood.json")); defaults != "" {
			p.write(".corepack/lastKnownGood.json", defaults)
		}
		p.vars["COREPACK_ENABLE_AUTO_PIN"] = "0"
	}
	p.lend(".local/share/pnpm", p.user.locate(folder{"PNPM_HOME", ".local/share/pnpm"}), ".tools", "*/*")

	// A project's .pnp.cjs names the archives where they lie, so the cache is shown at its own path.
	yarn := folder{"YARN_GLOBAL_FOLDER", ".yarn/berry"}
	if p.user.env["XDG_DATA_HOME"] != "" {
		yarn.standard = ".local/share/yarn/berry"
	}
	for _, cache := range glob(p.user.locate(yarn), "cache") {
		if p.add(cache) && !p.run.Remote {
			p.link(".yarn/berry/cache", cache)
		}
	}
}
