package web

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// serve runs tenon ui serve with a home that does not exist, and returns its URL.
func serve(t *testing.T, s *site, flags ...string) string {
	t.Helper()
	home := filepath.Join(t.TempDir(), "none")
	cmd := s.Command("", "tenon", append([]string{"ui", "serve", "--json", "--home", home, "--server", s.URL}, flags...)...)
	stdout, err := cmd.StdoutPipe()
	harness.Must(t, err)
	harness.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
		if _, err := os.Stat(home); err == nil {
			t.Error("the page made a home")
		}
	})
	var ready map[string]string
	harness.Must(t, json.NewDecoder(stdout).Decode(&ready))
	return ready["url"]
}

func TestThePageOnItsOwnWithTLS(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	task := s.propose("Add a file", "a.txt", "a\n")

	// httptest has a certificate for 127.0.0.1, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	harness.Must(t, err)
	file := filepath.Join(t.TempDir(), "page.pem")
	harness.Must(t, os.WriteFile(file, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), 0o600))
	page := serve(t, s, "--tls-cert", file, "--host", "127.0.0.1", "--host", "review.example.com")

	remote := []string{"ui", "--json", "--server", s.URL, "--nkey", s.KeyFile("reviewer")}
	contains(t, s.Tenon("", remote...).Want(2).Stdout, "--page")
	contains(t, s.Tenon("", append(remote, "--page", page)...).Want(1).Stdout, "certificate")

	if runtime.GOOS == "darwin" {
		t.Skip("macOS takes its authorities from the keychain alone")
	}
	link := func() string {
		cmd := s.Command("", "tenon", remote...)
		cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+file, "TENON_PAGE="+page)
		var printed map[string]string
		s.Run(cmd).Want(0).JSON(&printed)
		return printed["url"]
	}

	anyone := visitor{t: t, transport: lender.Client().Transport}
	anyone.get(page + "/healthz").want(http.StatusOK)
	reviewer := anyone.signIn(link())
	reviewer.get(page, "Host", "Review.example.com:"+page[strings.LastIndex(page, ":")+1:]).want(http.StatusOK, "Add a file")
	reviewer.get(page, "Host", "other.example").want(http.StatusForbidden)
	reviewer.post(page+"/tasks/"+string(task.Task), approval(task)).want(http.StatusNoContent)

	// The page has no key with which to connect again.
	s.Down()
	s.Up()
	harness.Eventually(t, "the session ends with its connection", func() bool { return reviewer.get(page).code == http.StatusUnauthorized })
	contains(t, anyone.get(link()).header.Get("Set-Cookie"), "Secure")
}
