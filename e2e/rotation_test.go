//go:build e2e

package e2e

import (
	"crypto/x509/pkix"
	"fmt"
	"testing"
	"time"

	"slipway.dev/slipway/internal/pki"
)

// TestKubeletRenewsItsCertificate matters because Slipway, not a bootstrap token, gave it its first.
func TestKubeletRenewsItsCertificate(t *testing.T) {
	long(t)
	const current = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	l := up(t, "--control-planes", "1", "--workers", "1")
	l.apply()
	keys := pki.Keys{"ca.crt": l.sh("cp1", "cat /etc/kubernetes/pki/ca.crt"), "ca.key": l.sh("cp1", "cat /etc/kubernetes/pki/ca.key")}
	old, err := keys.Issue(pki.ClusterCA, pkix.Name{CommonName: "system:node:w1", Organization: []string{"system:nodes"}}, 5*time.Minute)
	l.check(err)

	l.sh("w1", fmt.Sprintf("echo '%s' >%s && systemctl restart kubelet", old, current))
	l.eventually(func() error {
		cert, err := pki.Parse([]byte(l.sh("w1", "cat "+current)))
		if err == nil && time.Until(cert.NotAfter) < 24*time.Hour {
			return fmt.Errorf("the certificate still ends at %s", cert.NotAfter)
		}
		return err
	})
	l.healthy(1)
	l.nothingToDo()
}
