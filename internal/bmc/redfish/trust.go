package redfish

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// Trust says which certificate to accept. The first field that is set decides; with none, the
// system's authorities do.
type Trust struct {
	Any bool
	// Fingerprint is the leaf's SHA-256 in hex, in either case, with or without colons and "SHA256:".
	Fingerprint string
	// CA holds authorities in PEM.
	CA []byte
}

// CertificateError is a certificate that is not trusted. It ends the handshake, so nothing was sent.
type CertificateError struct {
	Host string
	// Fingerprint is "SHA256:" and the hex of the certificate that was shown.
	Fingerprint string
	// Want is the pin in the same form, if there is one.
	Want string
	// Reason is why no authority vouches for it, if there is no pin.
	Reason error
}

func (e *CertificateError) Error() string {
	if e.Want != "" {
		return fmt.Sprintf("the certificate of %s is %s, and not the pinned %s; if you replaced it, update bmc.fingerprint",
			e.Host, e.Fingerprint, e.Want)
	}
	return fmt.Sprintf("the certificate of %s is not trusted (%v); if it is the BMC's, set bmc.fingerprint to %s, or bmc.ca to its authority",
		e.Host, e.Reason, e.Fingerprint)
}

func (e *CertificateError) Unwrap() error { return e.Reason }

func (t Trust) tls(host string) (*tls.Config, error) {
	var pin []byte
	var roots *x509.CertPool
	switch {
	case t.Any:
	case t.Fingerprint != "":
		digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(t.Fingerprint)), "sha256:")
		var err error
		if pin, err = hex.DecodeString(strings.ReplaceAll(digits, ":", "")); err != nil || len(pin) != sha256.Size {
			return nil, fmt.Errorf("bmc.fingerprint %q is not a SHA-256 fingerprint, which has 64 hex digits", t.Fingerprint)
		}
	case len(t.CA) > 0:
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(t.CA) {
			return nil, errors.New("bmc.ca holds no certificate in PEM")
		}
	}

	// Older BMCs have only RSA key exchange, and choke on the long hello of a post-quantum one.
	config := &tls.Config{
		CipherSuites:       []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384},
		CurvePreferences:   []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521},
		InsecureSkipVerify: true, // VerifyConnection does it, so that an error can give the fingerprint.
	}
	for _, suite := range tls.CipherSuites() {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	if !t.Any {
		config.VerifyConnection = func(s tls.ConnectionState) error { return verify(host, s.PeerCertificates, pin, roots) }
	}
	return config, nil
}

func verify(host string, chain []*x509.Certificate, pin []byte, roots *x509.CertPool) error {
	sum := sha256.Sum256(chain[0].Raw)
	failure := &CertificateError{Host: host, Fingerprint: fmt.Sprintf("SHA256:%x", sum)}
	if pin != nil {
		if bytes.Equal(pin, sum[:]) {
			return nil
		}
		failure.Want = fmt.Sprintf("SHA256:%x", pin)
		return failure
	}
	options := x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	if _, failure.Reason = chain[0].Verify(options); failure.Reason != nil {
		return failure
	}
	return nil
}
