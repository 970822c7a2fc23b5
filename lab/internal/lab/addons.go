package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/serve"
)

// writeAddonFiles makes the credentials of the private registry, the proxy and the BGP peer, and configures the last two.
func (l *Lab) writeAddonFiles() error {
	if !l.Request.Addons {
		return nil
	}
	private, authority, err := serve.NewPrivate()
	if err != nil {
		return err
	}
	l.Private = private
	proxyPassword, bgpPassword := rand.Text(), rand.Text()
	err = os.MkdirAll(l.path(addonsDir, publicDir), 0o700)
	for path, text := range map[string]string{
		l.path(addonsDir, "ca.pem"):            string(authority),
		l.path(addonsDir, "registry_password"): private.Password,
		l.path(addonsDir, "bgp_password"):      bgpPassword,
		l.path(addonsDir, "proxy_url"):         fmt.Sprintf("http://%s:%s@%s", serve.Username, proxyPassword, network.Proxy.Port(proxyPort)),
		l.path(hostsDir, "proxy.conf"):         fmt.Sprintf(tinyproxyFormat, proxyPort, serve.Username, proxyPassword),
		l.path(hostsDir, "proxy.hosts"):        behindProxy + " " + serve.OutsideName + "\n",
		l.path(hostsDir, "bgp.conf"):           fmt.Sprintf(birdFormat, network.Peer.IPv4(), network.Peer.Prefix().Masked(), bgpPassword),
	} {
		err = errors.Join(err, os.WriteFile(path, []byte(text), 0o600))
	}
	return err
}

func (l *Lab) services() serve.Services {
	s := serve.Services{Mirror: l.Parts.Mirror, Images: l.Parts.Images, Private: l.Private}
	if l.Request.Addons {
		s.Mirror = append(slices.Clone(s.Mirror), l.path(addonsDir, publicDir))
	}
	return s
}

// startAddonBoxes starts the proxy and the BGP peer.
func (l *Lab) startAddonBoxes(ctx context.Context) error {
	if !l.Request.Addons {
		return nil
	}
	p := proxy{
		Outside: l.services(), Hosts: l.path(hostsDir, "proxy.hosts"),
		Command: l.Parts.Daemons.Command("usr/bin/tinyproxy", "-d", "-c", l.path(hostsDir, "proxy.conf")),
	}
	err := l.startBox(ctx, proxyGroup, network.Proxy, unix.CLONE_NEWNS, role{Proxy: &p}, l.dial(network.Proxy.Port(proxyPort)))
	if err != nil {
		return err
	}
	b := bird{Dir: l.path(hostsDir), Command: l.Parts.Daemons.Command("usr/sbin/bird", "-f", "-c", "bgp.conf", "-s", "bgp.ctl")}
	// Its port takes no connection without the password.
	started := func() error { _, err := os.Stat(l.path(hostsDir, "bgp.ctl")); return err }
	if err := l.startBox(ctx, bgpGroup, network.Peer, 0, role{Bird: &b}, started); err != nil {
		return err
	}
	return l.onNetwork(network.RouteAnnounced)
}
