// Package keyfile keeps a user's nkey in a file, in the form that the nats CLI reads. It is not API.
package keyfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
)

// Key is a user's nkey.
type Key struct {
	Public string
	Seed   []byte
	pair   nkeys.KeyPair
}

// New returns a key that is in no file.
func New() (Key, error) {
	pair, err := nkeys.CreateUser()
	if err != nil {
		return Key{}, err
	}
	return from(pair)
}

// Read returns the key in the file at path.
func Read(path string) (Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Key{}, err
	}
	pair, err := nkeys.ParseDecoratedUserNKey(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))))
	if err != nil {
		return Key{}, fmt.Errorf("%s does not hold a user's nkey seed, which begins with SU; put the key back from a backup", path)
	}
	return from(pair)
}

// Ensure is like [Read], but first makes the key if there is no such file. Callers that race get the same key.
func Ensure(path string) (Key, error) {
	key, err := Read(path)
	if !errors.Is(err, os.ErrNotExist) {
		return key, err
	}
	if key, err = New(); err != nil {
		return Key{}, err
	}
	if err = atomicfile.Create(path, fmt.Appendf(nil, "%s\n", key.Seed)); errors.Is(err, os.ErrExist) {
		return Read(path)
	}
	return key, err
}

// Option has a connection prove that it holds the key.
func (k Key) Option() nats.Option { return nats.Nkey(k.Public, k.pair.Sign) }

func from(pair nkeys.KeyPair) (Key, error) {
	public, err := pair.PublicKey()
	if err != nil {
		return Key{}, err
	}
	seed, err := pair.Seed()
	return Key{Public: public, Seed: seed, pair: pair}, err
}
