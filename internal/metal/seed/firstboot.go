package seed

import (
	"bytes"
	"crypto/x509"
	_ "embed"
	"encoding/pem"
	"fmt"
	"os"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/spec"
)

// firstBootScript puts files where the distribution wants them, which the workstation can't know.
// Made by the running system, they also get their SELinux labels.
//
//go:embed first-boot.sh
var firstBootScript []byte

// certificateFiles stands in for the module ca_certs, which has another name before cloud-init 22.1,
// and skips RHEL's rebuilds in most releases. Debian wants one certificate in a file.
func certificateFiles(paths []spec.Path) ([]wire.File, error) {
	var files []wire.File
	for _, path := range paths {
		certificates, err := readCertificates(string(path))
		if err != nil {
			return nil, fmt.Errorf("install.caCertificates: %w", err)
		}
		for _, der := range certificates {
			name := fmt.Sprintf("%sca/slipway-%d.crt", ownDir, len(files)+1)
			files = append(files, file(name, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
		}
	}
	return files, nil
}

// readCertificates takes PEM or DER, and leaves behind a private key in the same file.
func readCertificates(path string) (certificates [][]byte, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if _, err := x509.ParseCertificate(data); err == nil {
		return [][]byte{data}, nil
	}
	for block, rest := pem.Decode(bytes.TrimPrefix(data, []byte("\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return nil, fmt.Errorf("certificate %d in %s: %w", len(certificates)+1, path, err)
		}
		certificates = append(certificates, block.Bytes)
	}
	if len(certificates) == 0 {
		return nil, fmt.Errorf("%s holds no certificate; it needs a line -----BEGIN CERTIFICATE-----", path)
	}
	return certificates, nil
}
