package proxy

import (
	"bytes"
	"encoding/pem"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Address is where every command finds its own proxy. It is always the same, which keeps build caches warm, and its
// port is one that no command may listen on.
var Address = netip.MustParseAddrPort("127.0.0.1:988")

// Variables returns the settings that send tools to the proxy. They leave the loopback alone, where a command's own
// servers and its model gateway are.
func Variables() map[string]string {
	const local = "localhost,127.0.0.1,::1"
	url := "http://" + Address.String()
	return map[string]string{
		"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": local,
		"http_proxy": url, "https_proxy": url, "no_proxy": local,
		"NODE_USE_ENV_PROXY": "1",
	}
}

// BundleVariables each name a file of certificates that some tools trust.
var BundleVariables = []string{
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO",
	"npm_config_cafile",
}

var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

const (
	maxBundleBytes = 4 << 20 // of each file
	maxBundleFiles = 1000
)

// Bundle returns the certificates that some environments name, and the system's. It returns nil if they name none.
// It takes nothing else from a file, so naming one shows the command no key and no other secret.
func Bundle(environments ...func(name string) string) []byte {
	var files []string
	for _, getenv := range environments {
		for _, name := range slices.Concat(BundleVariables, []string{"NPM_CONFIG_CAFILE"}) {
			files = append(files, getenv(name))
		}
		for _, dir := range filepath.SplitList(getenv("SSL_CERT_DIR")) {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries[:min(len(entries), maxBundleFiles)] {
				files = append(files, filepath.Join(dir, entry.Name()))
			}
		}
	}
	if files = slices.DeleteFunc(files, func(file string) bool { return !filepath.IsAbs(file) }); len(files) == 0 {
		return nil
	}
	var bundle bytes.Buffer
	seen := map[string]bool{}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(append(files, systemBundles...)))) {
		for block, rest := pem.Decode(readBundle(file)); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
				seen[string(block.Bytes)] = true
				_ = pem.Encode(&bundle, &pem.Block{Type: block.Type, Bytes: block.Bytes})
			}
		}
	}
	return bundle.Bytes()
}

func readBundle(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, maxBundleBytes))
	return bytes.TrimPrefix(text, []byte("\ufeff"))
}
