package remote

import (
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// ciphers has AES-GCM first: it runs in hardware, and uploads are large.
func ciphers() []string {
	return []string{
		ssh.CipherAES128GCM, ssh.CipherAES256GCM, ssh.CipherChaCha20Poly1305,
		ssh.CipherAES128CTR, ssh.CipherAES192CTR, ssh.CipherAES256CTR,
	}
}

// hostKeyAlgorithms puts the known key types first, since a host that showed
// another of its keys would look changed. Otherwise the order is OpenSSH's.
func hostKeyAlgorithms(knownTypes []string, certificates bool) []string {
	var certs, known, others []string
	if certificates {
		certs = []string{
			ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
			ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
		}
	}
	for _, algorithm := range []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
	} {
		if slices.Contains(knownTypes, keyTypeOf(algorithm)) {
			known = append(known, algorithm)
		} else {
			others = append(others, algorithm)
		}
	}
	return slices.Concat(certs, known, others)
}

// keyTypeOf differs from its argument only for RSA, where one key signs with
// three algorithms (RFC 8332).
func keyTypeOf(algorithm string) string {
	if algorithm == ssh.KeyAlgoRSASHA512 || algorithm == ssh.KeyAlgoRSASHA256 {
		return ssh.KeyAlgoRSA
	}
	return algorithm
}

func isCertAlgorithm(algorithm string) bool { return strings.Contains(algorithm, "-cert-") }
