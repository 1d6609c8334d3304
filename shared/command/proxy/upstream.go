package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// connectThrough opens a tunnel through the worker's own proxy. Nothing that this says of itself reaches the command.
func connectThrough(ctx context.Context, upstream *url.URL, host protocol.Host) (net.Conn, error) {
	dial, port := new(net.Dialer).DialContext, "80"
	if upstream.Scheme == "https" {
		dial, port = new(tls.Dialer).DialContext, "443"
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), port)))
	if err != nil {
		return nil, fmt.Errorf("the worker's own proxy cannot be reached: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := askForTunnel(conn, upstream.User, host); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func askForTunnel(conn net.Conn, user *url.Userinfo, host protocol.Host) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: host.String()}, Host: host.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHeaderBytes)}), request) //nolint:bodyclose // its body is the tunnel
	switch {
	case err != nil:
		return errors.New("the worker's own proxy gave no answer that Tenon can read")
	case answer.StatusCode/100 != 2:
		return upstreamStatus(answer.StatusCode)
	}
	return nil
}

// byteByByte keeps a buffer from taking what follows the answer, such as a server's greeting.
type byteByByte struct{ io.Reader }

func (b byteByByte) Read(p []byte) (int, error) { return b.Reader.Read(p[:min(len(p), 1)]) }

func upstreamStatus(code int) error {
	return fmt.Errorf("the worker's own proxy answered %d %s", code, http.StatusText(code))
}

// answered looks at the answer to a plain request, before the command gets it.
func (a *attempt) answered(answer *http.Response) error {
	switch {
	case a.upstream == nil:
	case answer.StatusCode == http.StatusProxyAuthRequired:
		return upstreamStatus(answer.StatusCode)
	case a.upstream.User != nil && answer.StatusCode >= http.StatusBadRequest:
		// A proxy's page for an error may quote the request, with the password that Tenon added.
		_ = answer.Body.Close()
		answer.Body, answer.ContentLength = http.NoBody, 0
		answer.Header.Del("Content-Length")
		answer.Header.Del("Content-Encoding")
	}
	return a.end(nil)
}
