package home

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-runtime/tenon/shared/platform/accounts"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/platform/topology"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// ActorKeyFile returns the file for the key of an actor whose name is valid.
func (h *Home) ActorKeyFile(name string) string { return h.path("actors", name+".nk") }

// ServiceKeyFile returns the file for a service's key.
func (h *Home) ServiceKeyFile(p work.Principal) string { return h.path("keys", string(p)+".nk") }

// SystemKeyFile returns the file for the key that has the server reload its accounts.
func (h *Home) SystemKeyFile() string { return h.path("keys", "system.nk") }

// ActorSeed returns an actor's private key. If the home does not hold it, the error is [os.ErrNotExist].
func (h *Home) ActorSeed(name string) ([]byte, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	key, err := keyfile.Read(h.ActorKeyFile(name))
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("this home has no key for the actor %s (%w); copy the key there, or add the actor with `tenon actor add %[1]s`", name, err)
	}
	return key.Seed, err
}

// NewActorKey makes a key for an actor and returns its public half. It never replaces a key: if the home holds one
// for that name, it returns that, so a command that failed half-way can be given again.
func (h *Home) NewActorKey(name string) (public string, err error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	key, err := keyfile.Ensure(h.ActorKeyFile(name))
	return key.Public, err
}

func checkName(name string) error {
	if !protocol.ValidName(name) {
		return fmt.Errorf("%.80q is not an actor's name: use up to %d lower-case letters, digits, - and _", name, protocol.MaxName)
	}
	return nil
}

// PrepareServer makes whichever keys of the services are missing, and the accounts that admit them.
func (h *Home) PrepareServer() error {
	return h.PrepareAccounts(h.AccountsDir(), func(work.Service) *Home { return h })
}

// PrepareAccounts is [Home.PrepareServer] for services that each have a home, and accounts that are kept in dir.
func (h *Home) PrepareAccounts(dir string, homeOf func(work.Service) *Home) error {
	// An operator may keep that key elsewhere. It matters here only until a ledger has recorded it.
	operator, err := keyfile.Read(h.ActorKeyFile(protocol.Operator))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	keys, err := ensureKeys(homeOf)
	if err != nil {
		return err
	}
	return accounts.Prepare(dir, keys, operator.Public)
}

func ensureKeys(homeOf func(work.Service) *Home) (topology.Keys, error) {
	services := work.Services()
	files := []string{homeOf(work.Ledger).SystemKeyFile()}
	for _, s := range services {
		files = append(files, homeOf(s).ServiceKeyFile(work.Principal(s)))
	}
	// Side by side, the syncs of a first start share the disk's journal.
	public := make([]string, len(files))
	var group errgroup.Group
	for i, file := range files {
		group.Go(func() error {
			key, err := keyfile.Ensure(file)
			public[i] = key.Public
			return err
		})
	}
	err := group.Wait()
	keys := topology.Keys{System: public[0], Services: map[work.Service]string{}}
	for i, s := range services {
		keys.Services[s] = public[1+i]
	}
	return keys, err
}
