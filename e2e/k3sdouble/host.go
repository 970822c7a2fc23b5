//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const defaultDataDir = "/var/lib/rancher/k3s"

// host is what servers and agents have in common.
type host struct {
	config
	name     string
	ips      []string
	fail     context.CancelCauseFunc
	children sync.WaitGroup
}

func newHost(c config, fail context.CancelCauseFunc) (*host, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	h := &host{config: c, name: strings.ToLower(c.get("node-name", hostname)), ips: c.split("node-ip", ""), fail: fail}
	if len(h.ips) == 0 {
		if h.ips, err = firstAddress(); err != nil {
			return nil, err
		}
	}
	for _, ip := range h.ips {
		if _, err := netip.ParseAddr(ip); err != nil {
			return nil, fmt.Errorf("invalid node-ip: %w", err)
		}
	}
	if name := c.get("flannel-iface", ""); name != "" {
		if _, err := net.InterfaceByName(name); err != nil {
			return nil, fmt.Errorf("unable to find interface %s: %w", name, err)
		}
	}
	if s := c.get("snapshotter", "overlayfs"); !slices.Contains([]string{"overlayfs", "fuse-overlayfs", "native", "stargz"}, s) {
		return nil, fmt.Errorf("the snapshotter %q is not built in", s)
	}
	return h, errors.Join(checkLabels(c["node-label"]), h.loadRegistries())
}

func firstAddress() ([]string, error) {
	addresses, err := net.InterfaceAddrs()
	for _, a := range addresses {
		if n, ok := a.(*net.IPNet); ok && n.IP.IsGlobalUnicast() {
			return []string{n.IP.String()}, nil
		}
	}
	return nil, errors.Join(errors.New("unable to select an IP address"), err)
}

func (h *host) path(name string) string {
	return filepath.Join(h.get("data-dir", defaultDataDir), name)
}

// read gives "" for a file in the data folder that is not there.
func (h *host) read(name string) string {
	data, _ := os.ReadFile(h.path(name))
	return string(data)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// write leaves no half-written file after a power cut.
func write(path, content string, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".tmp", []byte(content), mode); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

// remembered returns a file's text, which is fresh if there is no file yet.
func remembered(path, fresh string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return fresh, write(path, fresh, 0o600)
	}
	return strings.TrimSpace(string(data)), err
}
