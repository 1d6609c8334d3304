// Package keys makes the keys of actors and of worker hosts, keeps them on disk, and has the ledger record them.
package keys

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Recorded is the answer to a command that records an actor's key. KeyFile is set if Tenon made the key.
type Recorded struct {
	protocol.Recorded
	Key     string `json:"key"`
	KeyFile string `json:"key_file,omitempty"`
}

// fileFor returns where this home keeps an actor's key, once the name is known to be one.
func fileFor(options connection.Options, name string) (string, error) {
	if err := (protocol.ActorRef{Name: name}).Validate(); err != nil {
		return "", err
	}
	h, err := options.Home()
	if err != nil {
		return "", err
	}
	return h.ActorKeyFile(name), nil
}

// RecordPublic adds an actor, or rotates its key, with a key whose private half stays with the actor.
func RecordPublic(ctx context.Context, conn *connection.Conn, verb protocol.Verb, name, public string) (Recorded, error) {
	done, err := connection.Ask[protocol.Recorded](ctx, conn, verb, protocol.ActorKey{Name: name, Key: public})
	return Recorded{Recorded: done, Key: public}, err
}

// AddActor adds an actor whose key is kept in this home.
func AddActor(ctx context.Context, conn *connection.Conn, name string) (Recorded, error) {
	file, err := fileFor(conn.Options, name)
	if err != nil {
		return Recorded{}, err
	}
	return record(ctx, conn, protocol.VerbActorAdd, name, file)
}

// record sends the public half of the key in file, which it makes if need be. The key is on disk before the
// ledger can name it, and a new one is removed again only if the ledger surely has not.
func record(ctx context.Context, conn *connection.Conn, verb protocol.Verb, name, file string) (Recorded, error) {
	_, missing := os.Stat(file)
	isNew := missing != nil
	key, err := keyfile.Ensure(file)
	if err != nil {
		return Recorded{}, err
	}
	done, err := connection.Ask[protocol.Recorded](ctx, conn, verb, protocol.ActorKey{Name: name, Key: key.Public})
	if isNew && err != nil && neverRecorded(ctx, conn, key.Public, err) {
		_ = os.Remove(file) // at worst, a key that opens nothing stays behind
	}
	return Recorded{done, key.Public, file}, err
}

// neverRecorded reports whether a request with this key was refused for good, and no caller that raced it got through.
func neverRecorded(ctx context.Context, conn *connection.Conn, public string, err error) bool {
	switch failure.Status(err) {
	case protocol.StatusInvalid, protocol.StatusDenied:
		return true
	case protocol.StatusConflict:
		list, err := conn.Actors(ctx)
		hasKey := func(actor protocol.Actor) bool { return actor.Key == public }
		return err == nil && !slices.ContainsFunc(list.Actors, hasKey)
	default:
		return false
	}
}

// Rotate gives an actor a new key in this home. It keeps the new key beside the old until the server admits it. That
// is the proof, since whoever rotates their own key may be shut out before the answer comes.
func Rotate(ctx context.Context, options connection.Options, name string) (Recorded, error) {
	file, err := fileFor(options, name)
	if err != nil {
		return Recorded{}, err
	}
	next := file + ".new"
	var k Recorded
	if !admits(ctx, options, next) {
		conn, err := options.Connect(ctx)
		if err != nil {
			return k, err
		}
		defer conn.Close()
		k, err = record(ctx, conn, protocol.VerbActorRotate, name, next)
		if err != nil && !admitsSoon(ctx, options, next) {
			return k, failure.WithNext(err, "tenon actor list")
		}
	}
	key, err := keyfile.Read(next)
	if err == nil {
		err = atomicfile.Write(file, fmt.Appendf(nil, "%s\n", key.Seed))
	}
	if err != nil {
		return k, fmt.Errorf("the new key is in force, but is still in %s: %w", next, err)
	}
	k.Actor, k.Key, k.KeyFile = name, key.Public, file
	return k, os.Remove(next)
}

// admitsSoon allows for a server that is still taking in the new key, and drops connections while it does.
func admitsSoon(ctx context.Context, options connection.Options, file string) bool {
	for range 5 {
		if admits(ctx, options, file) {
			return true
		}
		time.Sleep(100 * time.Millisecond)
	}
	return false
}

func admits(ctx context.Context, options connection.Options, file string) bool {
	key, err := keyfile.Read(file)
	if err != nil {
		return false
	}
	conn, err := options.ConnectWith(ctx, key.Seed)
	if err != nil {
		return false
	}
	conn.Close()
	return true
}
