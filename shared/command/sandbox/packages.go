package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tenon-runtime/tenon/shared/command/sandbox/mirror"
	"github.com/tenon-runtime/tenon/shared/command/sandbox/toolchain"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// packagesFolder is where the private home has the folders of [Spec.Packages].
const packagesFolder = ".packages"

// placePackages shows downloaded packages in the private home, in the way that deps are shown in the work folder.
func (f *folders) placePackages(ctx context.Context, spec Spec, overlays bool) error {
	p := &f.packages
	p.work, p.scratch = f.host.Home, filepath.Join(f.scratch, "packages")
	p.store = filepath.Join(cmp.Or(spec.Copies, p.scratch), "package-copies")
	for _, variable := range slices.Sorted(maps.Keys(spec.Packages)) {
		if err := p.placeDep(ctx, Bind{spec.Packages[variable], filepath.Join(packagesFolder, variable)}, overlays); err != nil {
			return fmt.Errorf("the packages for %s: %w", variable, err)
		}
	}
	p.dropUnusedCopies()
	if p.copiedBytes > 0 && spec.Copied != nil {
		spec.Copied(p.copiedBytes + f.deps.copiedBytes)
	}
	f.deps.layers = append(f.deps.layers, p.layers...)
	return nil
}

// CacheFolder returns spec's Cache, which must be free of links, as the command will see it.
func (s *Sandbox) CacheFolder(spec Spec) string {
	return insidePlaces(s.support().Level, spec, places{Cache: spec.Cache}).Cache
}

// Keep takes a path out of the work folder of a command that has ended, to be a dep of later ones. Wherever it names
// that folder, it then names the workspace, as if it had been made there.
func (s *Sandbox) Keep(ctx context.Context, spec Spec, path, target string) error {
	source := filepath.Join(spec.Dir, path)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	if s.support().Level == protocol.ContainmentFull {
		return os.Rename(source, target)
	}
	_, err := mirror.Renew(ctx, source, target, relocation{from: spec.Dir, to: spec.Workspace})
	return errors.Join(err, os.RemoveAll(target+mirror.ListSuffix))
}

// Toolchains returns what the programs of spec's caller need.
func (s *Sandbox) Toolchains(spec Spec) toolchain.Set { return s.toolchains.Find(spec.caller()) }
