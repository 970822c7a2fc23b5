package catalog

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/spec"
)

const bgpPort = 179

// setKubeVIPBGP describes the sessions. The kubelet expands $(NAME), so passwords stay in their Secret.
func (in Input) setKubeVIPBGP(a *addon.Addon, v *kubeVIPValues, at string, bgp spec.BGP) error {
	v.Env.BGP, v.Env.ASN, v.Env.RouterID = true, bgp.ASN, "$(NODE_IP)"
	if bgp.RouterID.IsValid() {
		v.Env.RouterID = bgp.RouterID.String()
	} else if in.Cluster.Network.Pods[0].Addr().Is6() {
		return fmt.Errorf("%s.bgp: a router ID is an IPv4 address, and the nodes' first address is IPv6; set routerID", at)
	}

	var peers []string
	passwords, digest := map[string][]byte{}, sha256.New()
	for i, p := range bgp.Peers {
		if p.Port != bgpPort {
			return fmt.Errorf("%s.bgp.peers[%d].port: kube-vip connects only to port %d; remove the port", at, i, bgpPort)
		}
		reference := ""
		if !p.Password.IsZero() {
			password, err := in.password(at, i, p)
			if err != nil {
				return err
			}
			// A mask may be the secret's description, such as {env: NAME}.
			if strings.ContainsAny(password, ":,") && password != p.Password.String() {
				return fmt.Errorf("%s.bgp.peers[%d].password: kube-vip can't take a password with a colon or a comma; choose another", at, i)
			}
			key := fmt.Sprintf("PASSWORD_%d", i)
			passwords[key], reference = []byte(password), "$("+key+")"
			digest.Write([]byte(password + ","))
		}
		host := p.Address.String()
		if p.Address.Is6() {
			host = "[" + host + "]"
		}
		peers = append(peers, fmt.Sprintf("%s:%d:%s:%t", host, p.ASN, reference, p.Multihop))
	}
	v.Env.Peers = strings.Join(peers, ",")

	if len(passwords) > 0 {
		// The mark makes a new password an upgrade, which restarts the pods. Only the release's Secret holds it.
		v.Passwords.Secret, v.Passwords.Mark = a.Name+"-bgp", fmt.Sprintf("%x", digest.Sum(nil)[:2])
		a.Before = append(a.Before, newSecret(a.Namespace, v.Passwords.Secret, corev1.SecretTypeOpaque, passwords))
	}
	return nil
}

func errNoPeer(at string, ip netip.Addr) error {
	return fmt.Errorf("%s.bgp.peers: kube-vip announces %s only to a peer of the same IP family; add one", at, ip)
}
