package stack

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/inventory"
	"slipway.dev/slipway/internal/spec"
)

// Values are those of charts/slipway, whose values.yaml explains them. What is left out has the chart's default.
type Values struct {
	Address        netip.Addr         `json:"address,omitzero"`
	Interface      string             `json:"interface,omitempty"`
	LoadBalancer   spec.StackBalancer `json:"loadBalancer"`
	HostNetwork    bool               `json:"hostNetwork"`
	Service        Service            `json:"service"`
	Relay          bool               `json:"relay"`
	Ports          spec.BootPorts     `json:"ports,omitzero"`
	TrustedProxies []netip.Prefix     `json:"trustedProxies,omitempty"`

	Cluster string `json:"cluster,omitempty"`
	Pools   bool   `json:"pools,omitempty"`

	Installer inventory.Origin `json:"installer,omitzero"`
	ISO       inventory.Origin `json:"iso,omitzero"`
	Mirror    string           `json:"mirror,omitempty"`
	Proxy     Proxy            `json:"proxy,omitzero"`

	Image            string            `json:"image,omitempty"`
	ImagePullPolicy  corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	ImagePullSecrets []string          `json:"imagePullSecrets,omitempty"`
	RegistryMirror   string            `json:"registryMirror,omitempty"`

	Replicas          int                         `json:"replicas"`
	Hosts             []string                    `json:"hosts,omitempty"`
	NodeSelector      map[string]string           `json:"nodeSelector,omitempty"`
	Tolerations       []corev1.Toleration         `json:"tolerations,omitempty"`
	PriorityClassName *string                     `json:"priorityClassName,omitempty"`
	DNSPolicy         corev1.DNSPolicy            `json:"dnsPolicy,omitempty"`
	Resources         corev1.ResourceRequirements `json:"resources,omitzero"`

	KubeVIP    KubeVIP    `json:"kubeVIP,omitzero"`
	Autoscaler Autoscaler `json:"autoscaler,omitzero"`
	Build      Build      `json:"build,omitzero"`
}

// Service is the one of type LoadBalancer.
type Service struct {
	Enabled     bool              `json:"enabled"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Proxy may hold a password.
type Proxy struct {
	HTTP    string   `json:"http,omitempty"`
	HTTPS   string   `json:"https,omitempty"`
	NoProxy []string `json:"noProxy,omitempty"`
}

// KubeVIP is the instance that serves only the stack's Service.
type KubeVIP struct {
	Image string `json:"image,omitempty"`
}

// Autoscaler is upstream's cluster-autoscaler.
type Autoscaler struct {
	Enabled bool                `json:"enabled"`
	Image   string              `json:"image,omitempty"`
	Args    map[string][]string `json:"args,omitempty"`
}

// Defaults are the chart's, for the fields that Values always has.
func Defaults() Values {
	return Values{LoadBalancer: spec.StackBuiltin, HostNetwork: true, Replicas: 2}
}

// Repository is the image without its tag.
func (v Values) Repository() string {
	if i := strings.LastIndexByte(v.Image, ':'); i > strings.LastIndexByte(v.Image, '/') {
		return v.Image[:i]
	}
	return v.Image
}

// Network is how the stack's address is reached. What it leaves out follows from the rest.
type Network struct {
	LoadBalancer                spec.StackBalancer
	HostNetwork, Service, Relay *bool
}

// SetNetwork changes what n gives, and what follows from a change. The rest of v stays.
func (v *Values) SetNetwork(n Network) {
	was := *v
	if v.HostNetwork = *cmp.Or(n.HostNetwork, &was.HostNetwork); v.HostNetwork != was.HostNetwork {
		if v.Relay = !v.HostNetwork; !v.HostNetwork && v.LoadBalancer == spec.StackBuiltin {
			v.LoadBalancer = spec.StackKubeVIP
		}
	}
	if v.LoadBalancer = cmp.Or(n.LoadBalancer, v.LoadBalancer); v.LoadBalancer != was.LoadBalancer {
		v.Service.Enabled = v.LoadBalancer != spec.StackBuiltin
	}
	v.Service.Enabled, v.Relay = *cmp.Or(n.Service, &v.Service.Enabled), *cmp.Or(n.Relay, &v.Relay)
}

// NamespaceOf is that of a file's stack.
func NamespaceOf(c *spec.Cluster) string { return cmp.Or(c.Stack.Namespace, spec.StackNamespace) }

// FromFile gives the values of a file's stack, but for the image.
func FromFile(c *spec.Cluster, build Build, reveal egress.Reveal) (Values, error) {
	s, v := c.Stack, Defaults()
	v.SetNetwork(Network{LoadBalancer: s.LoadBalancer, HostNetwork: s.HostNetwork, Service: s.Service, Relay: s.Relay})
	v.Address, v.Interface, v.Ports, v.TrustedProxies = s.Address, s.Interface, c.Boot.Ports, s.TrustedProxies
	v.Cluster, v.Pools, v.Mirror, v.Build = c.Name, len(c.Pools) > 0, c.Downloads.Mirror, build
	v.SetHosts(c.StackHosts())
	v.Replicas = cmp.Or(s.Replicas, min(v.Replicas, len(v.Hosts)))

	// A file of the workstation's reaches the stack by its shelf. One with no checksum is named only by the published cluster file.
	if in := s.Installer; in.URL != "" && !in.URL.IsPath() && len(in.SHA256) > 0 {
		v.Installer = inventory.Origin{URL: string(in.URL), SHA256: in.SHA256}
	}
	if iso := s.Installer.ISO; iso.URL != "" && !iso.URL.IsPath() && iso.SHA256 != "" {
		v.ISO = inventory.Origin{URL: string(iso.URL), SHA256: map[string]string{"iso": iso.SHA256}}
	}
	if v.Pools && s.Autoscaler.Provider != spec.NoAutoscaler {
		v.Autoscaler = Autoscaler{Enabled: true, Args: s.Autoscaler.Args}
		// A guess that fails costs only a warning here.
		minor := c.Kubernetes.Version.Minor
		version := cmp.Or(addon.AutoscalerVersions[minor], spec.Version{Major: 1, Minor: minor}.String())
		if !s.Autoscaler.Version.IsZero() {
			version = s.Autoscaler.Version.String()
		}
		v.Autoscaler.Image = addon.AutoscalerImage + ":v" + version
	}

	var err error
	if v.Proxy.HTTP, err = egress.ProxyURL("proxy.http", c.Proxy.HTTP, reveal); err != nil {
		return v, err
	}
	v.Proxy.HTTPS, err = egress.ProxyURL("proxy.https", c.Proxy.HTTPS, reveal)
	if v.Proxy.HTTP != "" || v.Proxy.HTTPS != "" {
		v.Proxy.NoProxy = egress.NoProxy(c)
	}
	return v, err
}

// SetHosts pins the stack to these machines, whatever taints the file gives them.
func (v *Values) SetHosts(hosts []spec.Machine) {
	var keys []string
	v.Hosts, v.Tolerations = nil, nil
	for _, m := range hosts {
		v.Hosts = append(v.Hosts, m.Name)
		for _, t := range m.Taints {
			keys = append(keys, t.Key)
		}
	}
	// The order of the file must restart nothing.
	slices.Sort(v.Hosts)
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if key != spec.ControlPlaneTaint.Key {
			v.Tolerations = append(v.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
		}
	}
}

var (
	failed = regexp.MustCompile(`(?s)^.*execution error at \([^)]*\): `)
	unmet  = regexp.MustCompile(`(?s)^.*following chart\(s\):\s*slipway:\s*`)
)

// plainly drops where in the chart a value was refused, as the user has not seen the chart.
func plainly(err error) string {
	return strings.TrimSpace(unmet.ReplaceAllString(failed.ReplaceAllString(err.Error(), ""), ""))
}
