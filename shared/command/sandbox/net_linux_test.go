//go:build amd64 || arm64

package sandbox

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func init() {
	actors["get"] = func(a []string) error { return get(http.DefaultClient, a[0]) }
	// proxied ignores NO_PROXY, as some clients do.
	actors["proxied"] = func(a []string) error {
		to, _ := url.Parse(os.Getenv("HTTP_PROXY"))
		return get(&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(to)}}, a[0])
	}
	actors["tunnel"] = func(a []string) error { return tunnel(a[0]) }
	actors["crowd"] = func(a []string) error {
		var all errgroup.Group
		for range 400 {
			all.Go(func() error { return tunnel(a[0]) })
		}
		return all.Wait()
	}
	actors["lookup"] = func(a []string) error {
		_, err := net.LookupHost(a[0])
		return err
	}
	actors["connect"] = func(a []string) error {
		_, err := net.Dial("tcp", a[0])
		return err
	}
}

func get(client *http.Client, target string) error {
	answer, err := client.Get(target)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Body.Close() }()
	if _, err := io.Copy(os.Stdout, answer.Body); err != nil || answer.StatusCode == http.StatusOK {
		return err
	}
	return errors.New(answer.Status)
}

// tunnel sends its request without waiting for the tunnel, and reads to the end.
func tunnel(target string) error {
	conn, err := net.Dial("tcp", strings.TrimPrefix(os.Getenv("HTTPS_PROXY"), "http://"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_, _ = fmt.Fprintf(conn, "CONNECT %s HTTP/1.0\r\n\r\nGET / HTTP/1.0\r\n\r\n", target)
	if answer, _ := io.ReadAll(conn); !strings.HasSuffix(string(answer), "hello") {
		return fmt.Errorf("%s", answer)
	}
	return nil
}

func hello(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
		return
	}
	_, _ = io.WriteString(w, "hello")
}

type traffic = protocol.Traffic

func one(host string) []string { return []string{host} }

// acts runs an actor, and wants it to succeed or not, with this traffic on record.
func (w *world) acts(action string, succeeds bool, want traffic) string {
	w.Helper()
	res, out, err := w.try("$ACTOR act " + action)
	if err != nil || (res.ExitCode == 0) != succeeds || !reflect.DeepEqual(res.Net, want) {
		w.Errorf("%s: exit %d, %v, with %+v; want %+v\n%s", action, res.ExitCode, err, res.Net, want, out)
	}
	return out
}

func TestNetReachesItsHostsAndNoOthers(t *testing.T) {
	i := onIsland(t)
	if i == nil {
		return
	}
	for _, port := range []string{":80", ":443", ":8080", ":4873"} {
		i.serve(port, hello)
	}
	for _, name := range []string{"pkg.test", "a.b.cdn.test", "cdn.test", "evilcdn.test", "pkg.test.evil.test", "evilpkg.test", "other.test"} {
		i.name(name, farAddress)
	}
	closed := map[string]string{
		"loop": "127.0.0.1", "loop2": "127.0.0.2", "loop6": "::1", "mapped": "::ffff:127.0.0.1", "link": linkLocal,
		"zero": "0.0.0.0", "zero6": "::", "own": ownAddress,
	}
	for name, address := range closed {
		i.name(name+".cdn.test", address)
	}
	atBothLevels(t, func(w *world) {
		w.Net = []string{"PKG.test", "*.cdn.test", "pkg.test:8080", "198.51.100.9:8080", "127.0.0.1:4873", "[::1]:4873", linkLocal + ":8080"}
		for action, host := range map[string]string{
			"get http://pkg.test/": "pkg.test:80", "tunnel pkg.test:443": "pkg.test:443", "tunnel Pkg.Test.:8080": "pkg.test:8080",
			"tunnel a.b.cdn.test:443": "a.b.cdn.test:443", "get http://198.51.100.9:8080/": "198.51.100.9:8080", "crowd pkg.test:443": "pkg.test:443",
			"get http://127.0.0.1:4873/": "127.0.0.1:4873", "get 'http://[::1]:4873/'": "[::1]:4873", "proxied http://localhost:4873/": "127.0.0.1:4873",
			"tunnel " + linkLocal + ":8080": linkLocal + ":8080",
		} {
			w.acts(action, true, traffic{Reached: one(host)})
		}
		w.acts("tunnel none.cdn.test:443", false, traffic{Failed: one("none.cdn.test:443")})
		w.works("$ACTOR act serve tcp 127.0.0.1:0", "$ACTOR act get http://localhost:4873/")
		i.saw()

		// Other ports, look-alikes, and addresses that only a name was granted for.
		for _, host := range []string{
			"pkg.test:4873", "a.b.cdn.test:8080", "198.51.100.9:80", "127.0.0.1:8080", "cdn.test:443", "evilcdn.test:443",
			"evilpkg.test:443", "pkg.test.evil.test:443", farAddress + ":443", linkLocal + ":80",
		} {
			w.acts("tunnel "+host, false, traffic{Refused: one(host)})
			w.acts("proxied http://"+host, false, traffic{Refused: one(host)})
		}
		w.acts("get http://pkg.test@other.test/", false, traffic{Refused: one("other.test:80")})
		for _, host := range []string{"2130706433:4873", "0x7f000001:4873", "0177.0.0.1:4873", "127.1:4873", "[::ffff:127.0.0.1]:4873", "*.cdn.test:443"} {
			w.acts("tunnel '"+host+"'", false, traffic{Blocked: one(host)})
		}
		for _, address := range []string{farAddress + ":443", farAddress + ":988", "198.51.100.9:8080", "127.0.0.1:8080", "127.0.0.2:4873", ownAddress + ":4873"} {
			w.acts("connect "+address, false, traffic{})
		}
		w.acts("lookup pkg.test", false, traffic{})
		w.works("for to in 127.0.0.1 " + farAddress + "; do $ACTOR act send udp $to:53 || true; done; $ACTOR act fastopen :8080 || true")
		_, _ = net.LookupHost("last.test") // whatever was sent before has arrived by its answer
		if seen := strings.TrimSpace(strings.ReplaceAll(i.saw(), "dns last.test", "")); seen != "" {
			w.Errorf("what was refused left the sandbox:\n%s", seen)
		}

		w.Net = append(w.Net, "*.cdn.test:4873")
		for name := range closed {
			w.acts("tunnel "+name+".cdn.test:4873", false, traffic{Blocked: one(name + ".cdn.test:4873")})
			w.acts("get http://"+name+".cdn.test/", false, traffic{Blocked: one(name + ".cdn.test:80")})
		}
		if seen := i.saw(); strings.Contains(seen, "tcp") {
			w.Errorf("a name was followed:\n%s", seen)
		}
		i.name("turn.cdn.test", farAddress, "127.0.0.1")
		w.acts("tunnel turn.cdn.test:443; $ACTOR act tunnel turn.cdn.test:443", false,
			traffic{Reached: one("turn.cdn.test:443"), Blocked: one("turn.cdn.test:443")})
		out := w.acts("get 'http://pkg.test/?to=http://other.test:8080/'", false, traffic{Reached: one("pkg.test:80"), Refused: one("other.test:8080")})
		if seen := i.saw(); !strings.Contains(out, "add --net other.test:8080") || strings.Contains(seen, ":8080") || strings.Contains(seen, "tcp 127") {
			w.Errorf("the command was told %q, and the servers saw:\n%s", out, seen)
		}
		w.Net = append(w.Net, ownAddress)
		w.acts("tunnel own.cdn.test:443", true, traffic{Reached: one("own.cdn.test:443")})
		w.hints("$ACTOR act connect 127.0.0.1:8080", "--net 127.0.0.1:8080")
	})
}

func TestAProxyServesOnlyItsOwnCommand(t *testing.T) {
	i := onIsland(t)
	if i == nil {
		return
	}
	i.name("pkg.test", farAddress)
	i.serve(farAddress+":443", hello)
	atBothLevels(t, func(w *world) {
		before := listeningPorts()
		running, started := io.Pipe()
		ctx, stop := context.WithCancel(w.Context())
		first, ended := w.Spec, make(chan Result)
		first.Net, first.Stdout = one("pkg.test"), started
		first.Argv = []string{"sh", "-c", "$ACTOR act tunnel pkg.test:443; echo $HTTPS_PROXY; exec sleep 100"}
		go func() {
			res, _ := w.Run(ctx, first)
			ended <- res
		}()
		theirs, err := bufio.NewReader(running).ReadString('\n')
		must(w, err)
		if now := listeningPorts(); !reflect.DeepEqual(now, before) {
			w.Errorf("the host listens on %v, and did on %v", now, before)
		}
		i.saw()
		borrow := "HTTPS_PROXY=" + strings.TrimSpace(theirs) + " $ACTOR act tunnel pkg.test:443"
		w.refuses(borrow)
		w.Net = []string{"other.test", "127.0.0.1:988"}
		w.refuses(borrow)
		w.Remote = true
		w.refuses(borrow)
		stop()
		if res, seen := <-ended, i.saw(); !reflect.DeepEqual(res.Net, traffic{Reached: one("pkg.test:443")}) || seen != "" {
			w.Errorf("the first command has %+v, and the servers saw %q", res.Net, seen)
		}
	})
}

func TestNetGoesThroughTheWorkersOwnProxy(t *testing.T) {
	const login, upstream = "worker:secret", "http://worker:secret@127.0.0.1:3128"
	i := onIsland(t, "HTTPS_PROXY="+upstream, "http_proxy="+upstream, "NO_PROXY=.inner.test")
	if i == nil {
		return
	}
	i.name("pkg.inner.test", farAddress)
	i.name("loop.outer.test", "127.0.0.1")
	i.serve(farAddress+":443", hello)
	i.serve("127.0.0.1:3128", func(w http.ResponseWriter, r *http.Request) {
		i.note("upstream " + r.Method + " " + r.Host)
		switch known := r.Header.Get("Proxy-Authorization") == "Basic "+base64.StdEncoding.EncodeToString([]byte(login)); {
		case !known, strings.HasPrefix(r.Host, "denied"):
			http.Error(w, "you came as "+login, http.StatusForbidden)
		case r.Method == http.MethodConnect:
			conn, sent, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nX-User: "+login+"\r\n\r\nhello")
			_, _ = http.ReadRequest(sent.Reader)
			_ = conn.Close()
		default:
			hello(w, r)
		}
	})
	atBothLevels(t, func(w *world) {
		w.Net = []string{"*.outer.test", "*.inner.test"}
		w.Environ, w.Grant = append(w.Environ, "HTTPS_PROXY="+upstream), one("HTTPS_PROXY")
		told := w.works("env") + w.acts("tunnel pkg.outer.test:443", true, traffic{Reached: one("pkg.outer.test:443")}) +
			w.acts("get http://pkg.outer.test/", true, traffic{Reached: one("pkg.outer.test:80")}) +
			w.acts("tunnel denied.outer.test:443", false, traffic{Failed: one("denied.outer.test:443")}) +
			w.acts("get http://denied.outer.test/", false, traffic{Reached: one("denied.outer.test:80")})
		if strings.Contains(told, "secret") {
			w.Errorf("the command learnt the proxy's password:\n%s", told)
		}
		i.saw()
		w.acts("tunnel pkg.inner.test:443", true, traffic{Reached: one("pkg.inner.test:443")})
		w.acts("tunnel loop.outer.test:443", false, traffic{Blocked: one("loop.outer.test:443")})
		w.acts("tunnel other.test:443", false, traffic{Refused: one("other.test:443")})
		w.acts("connect 127.0.0.1:3128", false, traffic{})
		if seen := i.saw(); strings.Contains(seen, "upstream") || strings.Contains(seen, "3128") {
			w.Errorf("the worker's proxy was asked:\n%s", seen)
		}
	})
}

func TestTheGatewayWorksBesideNet(t *testing.T) {
	if onIsland(t) == nil {
		return
	}
	atBothLevels(t, func(w *world) {
		gateway, err := NewGateway()
		must(w, err)
		defer func() { must(w, gateway.Close()) }()
		go func() { _ = http.Serve(gateway, http.HandlerFunc(hello)) }()
		w.Gateway, w.Net = gateway, one("pkg.test")
		w.acts("get "+gateway.URL(), true, traffic{})
		w.acts("proxied "+gateway.URL(), true, traffic{})
	})
}

func TestNetBringsCertificatesAndNoKey(t *testing.T) {
	atBothLevels(t, func(w *world) {
		certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("ours")}))
		key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("ours")}))
		w.write(w.user+"/ca.pem", strings.ReplaceAll("\ufeff"+certificate+key+"secret\n", "\n", "\r\n"))
		w.Environ, w.Net = append(w.Environ, "NODE_EXTRA_CA_CERTS="+w.user+"/ca.pem"), one("pkg.test")
		if got := w.works(`test "$PIP_CERT" = "$NODE_EXTRA_CA_CERTS"; cat "$SSL_CERT_FILE"`); !strings.Contains(got, certificate) ||
			strings.Contains(got, "PRIVATE KEY") || strings.Contains(got, "secret\n") {
			w.Errorf("the bundle ends in %q", got[max(0, len(got)-300):])
		}
		w.refuses("cat $USERS/ca.pem")
	})
}

func TestNetTellsOfTheUsersRegistriesAndNoLogin(t *testing.T) {
	w := worldAt(t, landlock)
	w.write(w.user+"/.npmrc", "registry = http://localhost:4873/\r\n@corp:registry=https://ann:secret@npm.test/api/npm-virtual/\r\n"+
		"@paid:registry=https://npm.test/secret0a1b2c3d/\n@far:registry=https://far.test/\n//npm.test/:_authToken=secret\n")
	w.write(w.user+"/.config/go/env", "GOPROXY=https://far.test,https://ann:secret@go.test|direct\nGOPRIVATE=corp.test/*\n")
	w.Environ = append(w.Environ, "PIP_INDEX_URL=https://pip.test/root/pypi/+simple/?token=secret")
	w.Net = []string{"127.0.0.1:4873", "npm.test", "go.test", "pip.test"}
	w.works(`test ! -e ~/.npmrc -a -z "$PIP_INDEX_URL"`)
	w.Registries = true
	const want = "@corp:registry=https://npm.test/api/npm-virtual/\nregistry=http://localhost:4873/\n" +
		"https://go.test,direct corp.test/* https://pip.test/root/pypi/+simple/\n"
	if got := w.works(`cat ~/.npmrc; echo "$GOPROXY $GOPRIVATE $PIP_INDEX_URL"`); got != want {
		t.Errorf("the command has:\n%s", got)
	}
}
