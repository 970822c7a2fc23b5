package catalog

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/spec"
)

// object is a custom resource.
type object[Spec any] struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec"`
}

func newObject[Spec any](apiVersion, kind, namespace, name string, s Spec) object[Spec] {
	return object[Spec]{metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, metav1.ObjectMeta{Namespace: namespace, Name: name}, s}
}

func newSecret(namespace, name string, kind corev1.SecretType, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Type:       kind, Data: data,
	}
}

// passwordSecret holds a peer's password as MetalLB and Cilium read it.
func (in Input) passwordSecret(namespace, name string, i int, p spec.Peer) (*corev1.Secret, error) {
	password, err := in.password(atBalancer, i, p)
	data := map[string][]byte{corev1.BasicAuthPasswordKey: []byte(password)}
	return newSecret(namespace, name, corev1.SecretTypeBasicAuth, data), err
}

// toggle is the usual form of a chart's switch.
type toggle struct {
	Enabled bool `json:"enabled"`
}

type named struct {
	Name string `json:"name"`
}

// privileged labels a namespace whose pods use the host's network.
func privileged() map[string]string {
	return map[string]string{
		"pod-security.kubernetes.io/enforce": "privileged",
		"pod-security.kubernetes.io/audit":   "privileged",
		"pod-security.kubernetes.io/warn":    "privileged",
	}
}

// peerName comes from the address, so that a change to the list leaves the other sessions up.
func peerName(p spec.Peer) string {
	return "router-" + strings.NewReplacer(".", "-", ":", "-").Replace(p.Address.StringExpanded())
}

// podRanges gives the range of each family, which is invalid if the cluster lacks it.
func (in Input) podRanges() (v4, v6 netip.Prefix) {
	for _, p := range in.Cluster.Network.Pods {
		if p.Addr().Is4() {
			v4 = p
		} else {
			v6 = p
		}
	}
	return v4, v6
}

// unpeered finds an address of the pools whose family no peer has.
func unpeered(b spec.LoadBalancer) (netip.Addr, bool) {
	for _, pool := range b.Pools {
		for _, r := range pool.Addresses {
			if !hasPeerFor(b.BGP, r.First) {
				return r.First, true
			}
		}
	}
	return netip.Addr{}, false
}

func hasPeerFor(b spec.BGP, ip netip.Addr) bool {
	return slices.ContainsFunc(b.Peers, func(p spec.Peer) bool { return p.Address.Is4() == ip.Is4() })
}

// apiEndpoint is how a CNI that replaces kube-proxy reaches the API before Services work.
func (in Input) apiEndpoint() (spec.Endpoint, error) {
	e := in.Cluster.Endpoint
	if e.Address.IsZero() {
		return e, fmt.Errorf("%s: with no kube-proxy, %s needs the API's address; set endpoint.address", atCNI, in.Cluster.Network.CNI.Provider)
	}
	return e, nil
}
