//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

type registries struct {
	Mirrors map[string]struct {
		Endpoint []string          `json:"endpoint"`
		Rewrite  map[string]string `json:"rewrite"`
	} `json:"mirrors"`
	Configs map[string]struct {
		Auth struct {
			Username      string `json:"username"`
			Password      string `json:"password"`
			Auth          string `json:"auth"`
			IdentityToken string `json:"identity_token"`
		} `json:"auth"`
		TLS struct {
			CAFile             string `json:"ca_file"`
			CertFile           string `json:"cert_file"`
			KeyFile            string `json:"key_file"`
			InsecureSkipVerify bool   `json:"insecure_skip_verify"`
		} `json:"tls"`
	} `json:"configs"`
}

// loadRegistries is stricter than k3s, where these mistakes show only when an image is pulled.
// The hosts.toml files tell a test what was read at the last start.
func (h *host) loadRegistries() error {
	path := h.get("private-registry", "/etc/rancher/k3s/registries.yaml")
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	var r registries
	if err := yaml.UnmarshalStrict(data, &r); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	certs := h.path("agent/etc/containerd/certs.d")
	errs := []error{os.RemoveAll(certs)}
	for name, mirror := range r.Mirrors {
		var hosts strings.Builder
		for _, endpoint := range mirror.Endpoint {
			if !strings.Contains(endpoint, "://") {
				endpoint = "https://" + endpoint
			}
			_, err := url.Parse(endpoint)
			errs = append(errs, err)
			fmt.Fprintf(&hosts, "[host.%q]\n", endpoint)
		}
		for pattern := range mirror.Rewrite {
			_, err := regexp.Compile(pattern)
			errs = append(errs, err)
		}
		errs = append(errs, write(certs+"/"+strings.Replace(name, "*", "_default", 1)+"/hosts.toml", hosts.String(), 0o600))
	}
	for name, c := range r.Configs {
		if strings.Contains(name, "/") {
			errs = append(errs, fmt.Errorf("%s: configs has %q, which is not a host", path, name))
		}
		for _, file := range []string{c.TLS.CAFile, c.TLS.CertFile, c.TLS.KeyFile} {
			if file != "" {
				_, err := os.Stat(file)
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}
