package volumes

import (
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mounted(t *testing.T) string {
	root := t.TempDir()
	for _, volume := range []string{"trust", "nats-1", "nats-2", "nats-3"} {
		check(t, os.Mkdir(filepath.Join(root, volume), 0o700))
	}
	return root
}

// secrets returns each file that holds an nkey seed or a TLS key, and its content.
func secrets(t *testing.T, root string) map[string]string {
	found := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(root, name))
		if strings.HasPrefix(string(text), "SU") || strings.Contains(string(text), "PRIVATE KEY") {
			found[name] = string(text)
		}
		return err
	}))
	return found
}

func TestEachVolumeHoldsOnlyItsOwnKeysAndKeepsThem(t *testing.T) {
	root := mounted(t)
	check(t, Fill(root, Shape{Cluster: true}, time.Now()))
	first := secrets(t, root)
	want := strings.Fields(`acceptance-svc/keys/acceptance-svc.nk authority-svc/keys/authority-svc.nk effect-svc/keys/effect-svc.nk
		ledger-svc/keys/ledger-svc.nk ledger-svc/keys/system.nk nats-1/server.pem nats-2/server.pem nats-3/server.pem
		operator/actors/owner.nk operator/tls/ca-key.pem scheduler-svc/keys/scheduler-svc.nk verifier-svc/keys/verifier-svc.nk`)
	if got := slices.Sorted(maps.Keys(first)); !slices.Equal(got, want) {
		t.Errorf("the keys are in %q", got)
	}
	check(t, Fill(root, Shape{Cluster: true}, time.Now()))
	for name, text := range secrets(t, root) {
		if renewed := strings.HasSuffix(name, "server.pem"); renewed != (text != first[name]) {
			t.Errorf("%s: changed by a second start: %v", name, !renewed)
		}
	}
}

func TestACertificateHoldsTheGivenNames(t *testing.T) {
	root := mounted(t)
	check(t, Fill(root, Shape{Cluster: true, Names: []string{"tenon.example", "192.0.2.7"}}, time.Now()))
	file := filepath.Join(root, "nats-2", "server.pem")
	pair, err := tls.LoadX509KeyPair(file, file)
	check(t, err)
	authority, err := os.ReadFile(filepath.Join(root, "trust", "ca.pem"))
	check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	for name, want := range map[string]bool{"nats-2": true, "127.0.0.1": true, "tenon.example": true, "192.0.2.7": true, "nats-1": false} {
		if _, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: roots}); want != (err == nil) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := Fill(root, Shape{Cluster: true, Names: []string{"tls://tenon.example:4222"}}, time.Now()); err == nil || !strings.Contains(err.Error(), "without a scheme") {
		t.Errorf("a URL for a name: %v", err)
	}
}

func TestOneServersVolumesDoNotBecomeAClusters(t *testing.T) {
	root := mounted(t)
	check(t, Fill(root, Shape{}, time.Now()))
	if err := Fill(root, Shape{Cluster: true}, time.Now()); err == nil || !strings.Contains(err.Error(), "export it") {
		t.Errorf("Fill: %v", err)
	}
}
