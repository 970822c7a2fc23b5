//go:build linux

package main

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"slipway.dev/slipway/e2e/bootsim"
	"slipway.dev/slipway/e2e/segment"
	"slipway.dev/slipway/internal/installer/build"
)

// tftp sends all servers the same request. Only Slipway grants the window.
func tftp(v *verdict) error {
	const rounds = 7
	site, err := bootsim.NewSite(1)
	if err != nil {
		return err
	}
	defer site.Close()
	root, name := site.Path("tftp"), bootsim.MAC(0).Dashed()+"/"+build.Kernel
	if err := errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755), os.Link(filepath.Join(site.Installer(), build.Kernel), filepath.Join(root, name))); err != nil {
		return err
	}
	serve := func(argv ...string) func() (*segment.Daemon, error) {
		return func() (*segment.Daemon, error) { return site.Server.Serve(site.Command(argv...), 69) }
	}
	servers := []peer{
		{"Slipway", func() (*segment.Daemon, error) { return site.Serve(bin) }},
		{"tftpd-hpa", serve("in.tftpd", "--foreground", "--ipv4", "--secure", root)},
		{"dnsmasq", serve(append(dnsmasq, "--enable-tftp", "--tftp-root="+root)...)},
	}
	costs := make([]cost, len(servers))
	for range rounds {
		for i, server := range servers {
			d, err := server.start()
			if err != nil {
				return err
			}
			err = download(site, d, name, &costs[i])
			if d.Stop(); err != nil {
				return fmt.Errorf("%s: %w", server.name, err)
			}
		}
	}
	for i, server := range servers {
		costs[i].seconds.print(server.name, "s")
	}
	v.atMost("the ratio to the faster peer", costs[0].seconds.median()/min(costs[1].seconds.median(), costs[2].seconds.median()), 0.5)
	return nil
}

func download(site *bootsim.Site, d *segment.Daemon, name string, c *cost) error {
	if _, err := settle(d); err != nil {
		return err
	}
	out := site.Path("download")
	cmd := site.Command("atftp", "--get", "--remote-file", name, "--local-file", out, "--option", "blksize 1468", "--option", "windowsize 16", segment.ServerAddress.String())
	if err := c.run(cmd, site.Client.Start); err != nil {
		return err
	}
	got, err := os.ReadFile(out)
	return errors.Join(err, site.Check(name, crc32.ChecksumIEEE(got)), os.Remove(out))
}
