package stack

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/certs"
	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
	"github.com/tenon-runtime/tenon/shared/platform/natsd"
)

const anyLoopbackPort = "127.0.0.1:0"

func (s *stack) startServer() (err error) {
	config := natsd.Config{Accounts: s.home.AccountsDir(), Store: s.home.StoreDir(), Log: s.log.With("component", "nats")}
	listen := cmp.Or(s.options.Listen, anyLoopbackPort)
	if host, beyond := beyondLoopback(listen); beyond {
		if config.TLS, err = s.certify(host); err != nil {
			return err
		}
		s.info.CA = s.home.CAFile()
	}
	s.server, err = onLastPort(listen, s.home.AddressFile(), func(address string) (*natsd.Server, error) {
		config.Listen = address
		return natsd.Start(config)
	})
	if err != nil {
		return err
	}
	s.info.NATS = s.server.URL()
	return remember(s.home.AddressFile(), s.info.NATS)
}

func beyondLoopback(address string) (host string, beyond bool) {
	host, _, err := net.SplitHostPort(address)
	return host, err == nil && host != "localhost" && !net.ParseIP(host).IsLoopback()
}

func (s *stack) listenHTTP() (net.Listener, error) {
	file := filepath.Join(s.home.RunDir(), "http.url")
	listener, err := onLastPort(cmp.Or(s.options.HTTP, anyLoopbackPort), file, func(address string) (net.Listener, error) {
		return net.Listen("tcp", address)
	})
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --http", err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	s.info.HTTP = "http://" + address.String()
	if err := remember(file, s.info.HTTP); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// onLastPort listens on address. For port 0 it prefers the port of the URL in file, so that clients of the last
// stack find this one when they reconnect.
func onLastPort[T any](address, file string, listen func(address string) (T, error)) (T, error) {
	host, port, _ := net.SplitHostPort(address)
	text, _ := os.ReadFile(file) // without it, any port will do
	if last, err := url.Parse(strings.TrimSpace(string(text))); port == "0" && err == nil && last.Port() != "" {
		if listener, err := listen(net.JoinHostPort(host, last.Port())); err == nil {
			return listener, nil
		}
	}
	return listen(address)
}

// remember does not sync: an address means nothing after the machine restarts.
func remember(file, address string) error {
	if err := os.WriteFile(file+".new", []byte(address+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// certify has the home's authority vouch for this machine's names and addresses, and returns the server's PEM file.
func (s *stack) certify(host string) (string, error) {
	names := []string{"localhost"}
	if host != "" {
		names = append(names, host)
	}
	if name, err := os.Hostname(); err == nil {
		names = append(names, name)
	}
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return "", err
	}
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			names = append(names, network.IP.String())
		}
	}
	authority, err := certs.Open(s.home.TLSDir(), time.Now())
	if err != nil {
		return "", err
	}
	pair, err := authority.Issue(names, time.Now())
	if err != nil {
		return "", err
	}
	file := filepath.Join(s.home.TLSDir(), "server.pem")
	return file, errors.Join(atomicfile.Write(file, pair), atomicfile.Write(s.home.CAFile(), authority.Public()))
}
