// Package accounts keeps a NATS server's accounts in step with the ledger. It is not API.
//
// The accounts live in a folder that the server and ledger-svc both see. [Prepare] writes the fixed ones before the
// server starts, and a [Keeper] rewrites the actors and further workers while it runs.
package accounts

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
	"github.com/tenon-runtime/tenon/shared/platform/topology"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// ConfigFile is the file in the folder that a server's configuration includes.
const ConfigFile = "accounts.conf"

const (
	keysFile  = "keys.json"
	generated = "# Written by Tenon, which overwrites any change.\n"
)

// publicKeys is what the folder says of its deployment. It holds no secret.
type publicKeys struct {
	V int `json:"v"`
	topology.Keys
	// Operator is the key that a new ledger records for the operator.
	Operator string `json:"operator"`
}

// Prepare brings the fixed accounts in dir up to date. In a new folder, the operator is the only member.
func Prepare(dir string, keys topology.Keys, operator string) error {
	fixed, err := topology.Fixed(keys)
	if err != nil {
		return err
	}
	public, err := json.Marshal(publicKeys{V: 1, Keys: keys, Operator: operator})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, topology.MembersFile)); errors.Is(err, os.ErrNotExist) {
		members, _ := topology.Members(keys, []protocol.ActorKey{{Name: protocol.Operator, Key: operator}}, nil)
		if err := writeMembers(dir, members, ""); err != nil {
			return err
		}
	}
	return errors.Join(
		atomicfile.Write(filepath.Join(dir, ConfigFile), []byte(generated+fixed)),
		atomicfile.Write(filepath.Join(dir, keysFile), append(public, '\n')))
}

func readPublic(dir string) (publicKeys, error) {
	var public publicKeys
	path := filepath.Join(dir, keysFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return public, err
	}
	if err := json.Unmarshal(text, &public); err != nil || public.V != 1 {
		return public, fmt.Errorf("%s is damaged or from a newer Tenon; it is written again when the whole deployment restarts", path)
	}
	return public, nil
}

// probeMark parts the members from the probe's account, which differs each time.
const probeMark = "# probe\n"

func writeMembers(dir, members, probe string) error {
	return atomicfile.Write(filepath.Join(dir, topology.MembersFile), []byte(generated+members+probeMark+probe))
}
