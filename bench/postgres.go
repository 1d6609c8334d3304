package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// nobody is the user that PostgreSQL runs as under root, which it refuses to be.
const nobody = 65534

type postgres struct {
	url     string
	process *exec.Cmd
}

func (b *bench) postgresFolder() (string, error) {
	if b.postgres != "" {
		return b.postgres, nil
	}
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", errors.New("PostgreSQL is not installed; install it, or give its bin folder with -postgres")
}

func (b *bench) startPostgres() (*postgres, error) {
	bin, err := b.postgresFolder()
	data := filepath.Join(b.dir, "postgres")
	if err = errors.Join(err, os.Mkdir(data, 0o700)); err != nil {
		return nil, err
	}
	var user syscall.SysProcAttr
	if os.Geteuid() == 0 {
		user.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := errors.Join(os.Chmod(b.dir, 0o755), os.Chown(data, nobody, nobody)); err != nil {
			return nil, err
		}
	}
	program := func(name string, args ...string) *exec.Cmd {
		cmd := b.command(data, filepath.Join(bin, name), args...)
		cmd.SysProcAttr = &user
		return cmd
	}
	version, err := output(program("postgres", "--version"))
	if err != nil {
		return nil, err
	}
	fmt.Printf("%s", version)
	if _, err := output(program("initdb", "-D", data, "-U", "bench", "-A", "trust")); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	db := &postgres{
		url:     "postgres://bench@" + address + "/postgres?sslmode=disable",
		process: program("postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "fsync=on", "-c", "synchronous_commit=on"),
	}
	if err := errors.Join(listener.Close(), db.process.Start()); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		conn, err := pgx.Connect(b.ctx, db.url)
		if err == nil {
			return db, conn.Close(b.ctx)
		}
		if time.Now().After(deadline) || b.ctx.Err() != nil {
			return nil, errors.Join(err, db.stop())
		}
	}
}

func (db *postgres) stop() error {
	return errors.Join(db.process.Process.Signal(syscall.SIGINT), db.process.Wait())
}
