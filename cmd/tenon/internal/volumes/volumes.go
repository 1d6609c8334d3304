// Package volumes fills the volumes of a compose deployment. Each is a folder of one root:
//
//	operator         a home with the operator's key, and in a cluster the authority's
//	accounts         the accounts, which the servers read and ledger-svc writes
//	SERVICE          the home of one service, with its key alone
//	nats-N           one server's streams, and in a cluster its certificate
//	trust            in a cluster, the authority's certificate
package volumes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/certs"
	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Shape says which deployment the volumes are for.
type Shape struct {
	Cluster bool
	// Names are the further host names and addresses under which clients reach a cluster.
	Names []string
}

// Fill makes what is missing, and brings the accounts and certificates up to date. It replaces no key.
func Fill(root string, shape Shape, now time.Time) error {
	operator, err := home.Open(filepath.Join(root, "operator"))
	if err != nil {
		return err
	}
	if err := keepShape(filepath.Join(operator.Dir, "shape"), shape); err != nil {
		return err
	}
	homes := map[work.Service]*home.Home{}
	for _, s := range work.Services() {
		if homes[s], err = home.OpenService(filepath.Join(root, string(s))); err != nil {
			return err
		}
		// A service without state gets its home read-only.
		if err := os.MkdirAll(homes[s].ServiceDir(work.Principal(s)), 0o700); err != nil {
			return err
		}
	}
	err = operator.PrepareAccounts(filepath.Join(root, "accounts"), func(s work.Service) *home.Home { return homes[s] })
	if err != nil || !shape.Cluster {
		return err
	}
	return certify(root, operator, shape.Names, now)
}

// keepShape refuses the volumes of the other deployment. A server that joins a cluster deletes the streams that
// the cluster does not know.
func keepShape(file string, shape Shape) error {
	want := "compose.yaml"
	if shape.Cluster {
		want = "compose.cluster.yaml"
	}
	have, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		return atomicfile.Write(file, []byte(want))
	}
	if err == nil && string(have) != want {
		return fmt.Errorf("these volumes belong to %s, and %s could destroy their ledger; export it, and restore it under another project name", have, want)
	}
	return err
}

func certify(root string, operator *home.Home, names []string, now time.Time) error {
	authority, err := certs.Open(operator.TLSDir(), now)
	if err != nil {
		return err
	}
	for _, node := range []string{"nats-1", "nats-2", "nats-3"} {
		pair, err := authority.Issue(append([]string{node, "localhost", "127.0.0.1"}, names...), now)
		if err != nil {
			return err
		}
		if err := atomicfile.Write(filepath.Join(root, node, "server.pem"), pair); err != nil {
			return err
		}
	}
	return atomicfile.Write(filepath.Join(root, "trust", "ca.pem"), authority.Public())
}
