package service

import (
	"net/http"
	"net/netip"

	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/netboot/metadata"
	"slipway.dev/slipway/internal/spec"
)

// InstanceID is a machine's name for cloud-init. It never changes, or cloud-init would start over.
func InstanceID(c *spec.Cluster, m spec.Machine) string { return "slipway-" + c.Name + "-" + m.Name }

func (s *Service) metadataRoutes() http.Handler {
	return metadata.Handler(s.instance, s.Cluster.Boot.TrustedProxies)
}

func (s *Service) instance(caller netip.Addr) (metadata.Instance, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.byIP[caller]
	if m == nil || m.stranger {
		return metadata.Instance{}, false
	}
	instance := metadata.Instance{ID: InstanceID(s.Cluster, m.Machine), Hostname: m.Name, IPv4: caller, PublicKeys: m.Install.AuthorizedKeys}
	// An address is weak proof, so user data is on offer only between the install and the first login.
	var userData []byte
	if m.watch != nil && m.watch.verb == control.Boot && m.record.Stage != control.Running {
		userData, instance.PublicKeys = m.watch.request.UserData, m.watch.request.Keys
	}
	instance.UserData = func() ([]byte, bool) {
		if userData != nil {
			s.locked(func() { s.note(m, "fetched its user data") })
		}
		return userData, userData != nil
	}
	return instance, true
}
