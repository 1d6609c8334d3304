// Package certs is a deployment's own certificate authority, for operators who bring none.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
)

const (
	authorityLife = 10 * 365 * 24 * time.Hour
	// certificateLife is within the 825 days that macOS allows.
	certificateLife = 2 * 365 * 24 * time.Hour
)

// Authority signs servers' certificates.
type Authority struct{ pair tls.Certificate }

// Open returns the authority whose key is in dir, and makes one if there is none.
func Open(dir string, now time.Time) (*Authority, error) {
	path := filepath.Join(dir, "ca-key.pem")
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		text, err = issue(&x509.Certificate{
			Subject: pkix.Name{CommonName: "Tenon " + rand.Text()[:8]}, NotBefore: now.Add(-time.Hour), NotAfter: now.Add(authorityLife),
			IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		}, nil)
		if err == nil {
			err = errors.Join(os.MkdirAll(dir, 0o700), atomicfile.Create(path, text))
		}
	}
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(text, text)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); remove it to get a new authority, and give clients the new ca.pem", path, err)
	}
	return &Authority{pair}, nil
}

// Public returns the certificate that clients trust, as PEM.
func (a *Authority) Public() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.pair.Leaf.Raw})
}

// Issue returns, as one PEM text, a new key and its certificate for these host names and addresses. Servers of a
// cluster also show it to each other as clients.
func (a *Authority) Issue(names []string, now time.Time) ([]byte, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Tenon NATS"}, NotBefore: now.Add(-time.Hour), NotAfter: now.Add(certificateLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789.-_*") == "" {
			template.DNSNames = append(template.DNSNames, name)
		} else {
			return nil, fmt.Errorf("a certificate cannot name %.80q; give a host name or an IP address, without a scheme or a port", name)
		}
	}
	return issue(template, &a.pair)
}

// issue has signer sign for a new key. With no signer, the key signs for itself.
func issue(template *x509.Certificate, signer *tls.Certificate) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, &key.PublicKey, signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), err
}
