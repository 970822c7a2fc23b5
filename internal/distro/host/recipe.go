package host

import (
	"maps"
	"net/url"
	"slices"
	"time"

	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// Marked is a worker of a group in the file, with marks for what only the VM will know.
func Marked(c *spec.Cluster, group string) (*survey.Machine, error) {
	entry, err := c.WorkerOf(group)
	if err != nil {
		return nil, err
	}
	entry.Name = op.MarkName
	// A cloud gives IPv6 routes by advertisement.
	m := &survey.Machine{Machine: entry, Place: survey.Place{ProviderID: op.MarkProviderID, Interface: op.Interface{Name: op.MarkInterface, AcceptsRA: true}}}
	for _, pods := range c.Network.Pods {
		m.Place.NodeIPs = append(m.Place.NodeIPs, op.MarkAddress(pods.Addr()))
	}
	m.Labels = map[string]string{survey.SelfJoinedLabel: group}
	maps.Copy(m.Labels, entry.Labels)
	return m, nil
}

// NewRecipe has what a marked machine needs under any distribution: its system, the parts, and slipway-node's service.
func NewRecipe(c *spec.Cluster, m *survey.Machine, files []op.File, parts []Part, authority Authority, reveal Reveal) (op.Recipe, error) {
	proxy, err := egress.Env(c, reveal)
	if err != nil {
		return op.Recipe{}, err
	}
	r := op.Recipe{
		Question: Question(c, m.Machine), Env: proxy.List(), Timeout: time.Duration(c.Timeouts.Download),
		Member:     op.Member{Cluster: c.Name, Pods: c.Network.Pods, Distribution: string(c.Kubernetes.Distribution)},
		NoFirewall: m.Host.Firewall == spec.FirewallDisable, Permissive: m.Host.SELinux == spec.SELinuxPermissive,
		Packages: toolPackages, Files: files,
		Kernel: op.Kernel{Modules: modules(m.Machine), Sysctls: sysctls(c, m.Machine, m.Place.Interface), SwapOff: !KeepsSwap(m.Machine)},
	}
	if r.Mirror, err = mirrorAccess(c, reveal); err != nil {
		return r, err
	}
	for _, part := range parts {
		r.Installs = append(r.Installs, part.install())
	}
	service, err := ServiceFiles(c, m)
	if len(service) > 0 {
		r.Units = append(r.Units, op.Unit{Name: op.NodeUnit, Action: op.Restart, Files: slices.Concat(service, credentialFiles(authority.ServerCA, authority.Issued))})
	}
	return r, err
}

func mirrorAccess(c *spec.Cluster, reveal Reveal) (a op.Access, _ error) {
	mirror, err := url.Parse(c.Downloads.Mirror)
	if err != nil || mirror.Host == "" {
		return a, err
	}
	server := egress.New(c).Server(mirror)
	a.Insecure = server.InsecureSkipVerify
	if a.Username, a.Password, err = server.Login(reveal); err != nil {
		return a, err
	}
	if a.CA, err = server.Authority(); err != nil {
		return a, err
	}
	a.Cert, a.Key, err = server.KeyPair(reveal)
	return a, err
}
