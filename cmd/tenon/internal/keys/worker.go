package keys

import (
	"context"
	"errors"
	"os"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// A Worker is the answer to a command that admits a host.
type Worker struct {
	protocol.Recorded
	Home string `json:"home"`
}

// AddWorker admits a host's effect-svc and verifier-svc, and makes dir their home.
func AddWorker(ctx context.Context, conn *connection.Conn, host, dir string) (Worker, error) {
	if err := checkHost(host); err != nil {
		return Worker{}, err
	}
	h, err := home.OpenService(dir)
	if err != nil {
		return Worker{}, failure.Invalid("dir", "%v", err)
	}
	request, err := fillHome(h, host, conn.Config.CAFile)
	if err != nil {
		return Worker{}, failure.Invalid("dir", "%v", err)
	}
	done, err := connection.Ask[protocol.Recorded](ctx, conn, protocol.VerbWorkerAdd, request)
	return Worker{done, h.Dir}, err
}

// checkHost tries the request with keys that are thrown away, since the host's name goes into the names of files.
func checkHost(host string) error {
	effect, err := keyfile.New()
	verifier, err2 := keyfile.New()
	if err := errors.Join(err, err2); err != nil {
		return err
	}
	return protocol.Worker{Host: host, EffectKey: effect.Public, VerifierKey: verifier.Public}.Validate()
}

// fillHome puts in h all that a host's workers need to connect, and returns the request that admits them.
func fillHome(h *home.Home, host, caFile string) (protocol.Worker, error) {
	effect, err := keyfile.Ensure(h.ServiceKeyFile(work.Effect.On(host)))
	verifier, err2 := keyfile.Ensure(h.ServiceKeyFile(work.Verifier.On(host)))
	worker := protocol.Worker{Host: host, EffectKey: effect.Public, VerifierKey: verifier.Public}
	if err := errors.Join(err, err2); err != nil || caFile == "" {
		return worker, err
	}
	authority, err := os.ReadFile(caFile)
	if err := errors.Join(err, os.MkdirAll(h.TLSDir(), 0o700)); err != nil {
		return worker, err
	}
	return worker, atomicfile.Write(h.CAFile(), authority)
}
