package host

import (
	"fmt"
	"slices"

	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/survey"
)

// ProxyFile holds containerd's proxy variables.
const ProxyFile = op.ConfigDir + "/containerd-proxy.env"

// ProxyEnv gives a machine's proxy variables, from those that all have. They take nothing from
// another machine's survey, so they stay the same while one is down.
func ProxyEnv(common *egress.Vars, m *survey.Machine) *egress.Vars {
	own := []string{m.Name, m.Address.String()}
	for _, ifi := range m.Facts.Interfaces {
		for _, a := range ifi.Addresses {
			if slices.Contains(m.Place.NodeIPs, a.Prefix.Addr()) {
				own = append(own, a.Prefix.String())
			}
		}
	}
	return common.With(own)
}

// UseProxy gives containerd the variables, if there are any. It talks to no other machine, so their file
// is one that needs no restart, and only their digest is among those that do.
func (s *Setup) UseProxy(v *egress.Vars) {
	if v == nil {
		return
	}
	file := Text(ProxyFile, v.File())
	file.Mode = 0o600
	s.Files = append(s.Files, file)
	config, unit := &s.Containerd[0], &s.Containerd[1]
	config.Content = fmt.Appendf(config.Content, "\n# The proxy's settings: %s\n", v.Digest())
	// When the proxy leaves the cluster file, its file goes before this line does.
	unit.Content = fmt.Appendf(unit.Content, "\n[Service]\nEnvironmentFile=-%s\n", ProxyFile)
}
