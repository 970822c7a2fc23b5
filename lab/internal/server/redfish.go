package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"slipway.dev/slipway/internal/bmc/redfishsim"
)

// identityFile holds the certificate of a Redfish BMC, and its key.
const identityFile = "redfish.pem"

// Certify gives the BMC a certificate as a factory would: self-signed, and not for its address.
// It returns the SHA-256 fingerprint.
func (s Server) Certify() (string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "bmc-" + s.Name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(10, 0, 0),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return "", err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return "", err
	}
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	return fmt.Sprintf("%x", sha256.Sum256(certificate)), os.WriteFile(s.path(identityFile), text, 0o600)
}

func (b Board) startRedfish(p *power, failed chan<- error) error {
	listener, err := net.Listen("tcp", b.Station.BMC().Port(443))
	if err != nil {
		return err
	}
	handler := redfishsim.New(redfishMachine{p}, redfishsim.Options{Username: Username, Password: b.Password})
	go func() { failed <- http.ServeTLS(listener, handler, b.path(identityFile), b.path(identityFile)) }()
	return nil
}

type redfishMachine struct{ power *power }

var redfishTargets = map[string]Device{"Pxe": Network, "UefiHttp": Network, "Cd": CD, "Hdd": Disk}

func (m redfishMachine) On() bool { return m.power.status().On }

func (m redfishMachine) SetPower(on bool, boot redfishsim.Boot) error {
	if on && !m.On() {
		m.power.setOnce(redfishTargets[boot.Target], boot.Media)
	}
	m.power.set(on)
	return nil
}
