package shellenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/shared/platform/localsock"
)

// HandOver gives environ to every [Store] that listens in dir. The handle is empty if there is none.
func HandOver(ctx context.Context, dir string, environ []string) (handle string, err error) {
	fresh := rand.Text()
	message := version + "\x00" + fresh + "\x00" + strings.Join(environ, "\x00")
	if len(message) > maxBytes {
		return "", fmt.Errorf("the environment has %d bytes and the limit is %d; unset its largest variables", len(message), maxBytes)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, entry := range entries {
		if ours, _ := filepath.Match("shell-*.sock", entry.Name()); !ours {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		switch err := localsock.Exchange(ctx, path, func(conn *net.UnixConn) error { return send(conn, message) }); {
		case err == nil:
			handle = fresh
		case localsock.Absent(err):
			// A killed worker leaves its socket. A young one may just not be listening yet.
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
				_ = os.Remove(path)
			}
		default:
			return "", fmt.Errorf("handing this shell's environment to the worker at %s: %w", path, err)
		}
	}
	return handle, nil
}

func send(conn *net.UnixConn, message string) error {
	if _, err := io.WriteString(conn, message); err != nil {
		return err
	}
	if err := conn.CloseWrite(); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, make([]byte, 1))
	return err
}
