package k3s

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
)

// registries is the cluster file's registries as k3s takes them.
type registries struct {
	files       []op.File
	mirrorsOnly bool
}

// registriesYAML is the format of https://docs.k3s.io/installation/private-registry
type registriesYAML struct {
	Mirrors map[string]mirrorYAML `json:"mirrors,omitempty"`
	Configs map[string]accessYAML `json:"configs,omitempty"`
}

type mirrorYAML struct {
	Endpoint []string          `json:"endpoint,omitempty"`
	Rewrite  map[string]string `json:"rewrite,omitempty"`
}

type accessYAML struct {
	Auth struct {
		Username string `json:"username,omitempty"`
		Password string `json:"password,omitempty"`
	} `json:"auth,omitzero"`
	TLS struct {
		CAFile             string `json:"ca_file,omitempty"`
		CertFile           string `json:"cert_file,omitempty"`
		KeyFile            string `json:"key_file,omitempty"`
		InsecureSkipVerify bool   `json:"insecure_skip_verify,omitempty"`
	} `json:"tls,omitzero"`
}

// With embedded, k3s shares images between nodes, but only those of a registry that is under mirrors.
func renderRegistries(given map[string]spec.Registry, embedded bool, reveal host.Reveal) (registries, error) {
	var r registries
	if len(given) == 0 && !embedded {
		return r, nil
	}
	doc := registriesYAML{map[string]mirrorYAML{}, map[string]accessYAML{}}
	if embedded {
		doc.Mirrors[egress.Others] = mirrorYAML{}
	}
	servers := map[string]egress.Place{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		r.mirrorsOnly = r.mirrorsOnly || given[name].MirrorsOnly
		var endpoints []string
		// With mirrorsOnly the registry is no place, and must get no entry in configs: k3s would turn to it after all.
		for _, place := range egress.Places(given, name) {
			// k3s learns that a registry speaks http only from an endpoint.
			if place.Mirror || place.PlainHTTP && name != egress.Others {
				endpoints = append(endpoints, endpoint(place))
			}
			if !place.Mirror {
				place.Host = name
			}
			if place.Access == (spec.Access{}) {
				continue
			}
			if other, ok := servers[place.Host]; ok && other.Access != place.Access {
				return r, fmt.Errorf("registries: %s has two different logins or certificates, and k3s keeps one set for each host", place.Host)
			}
			servers[place.Host] = place
		}
		if len(endpoints) > 0 {
			doc.Mirrors[name] = mirrorYAML{endpoints, given[name].Rewrite}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		var err error
		if doc.Configs[name], err = r.access(servers[name], reveal); err != nil {
			return r, err
		}
	}
	text, err := yaml.Marshal(doc)
	r.files = append(r.files, private(registriesFile, string(text)))
	return r, err
}

// endpoint leaves the usual root out. k3s takes any other path as the whole root.
func endpoint(place egress.Place) string {
	u := place.URL()
	if u.Path == "/v2" {
		u.Path = ""
	}
	return u.String()
}

// access adds the files that a server's entry names.
func (r *registries) access(place egress.Place, reveal host.Reveal) (a accessYAML, err error) {
	if a.Auth.Username, a.Auth.Password, err = place.Login(reveal); err != nil {
		return a, err
	}
	ca, err := place.Authority()
	if err != nil {
		return a, err
	}
	cert, key, err := place.KeyPair(reveal)
	file := func(name string, content []byte) string {
		if len(content) == 0 {
			return ""
		}
		name = path.Join(registryDir, strings.NewReplacer("*", "_default", ":", "_").Replace(place.Host), name)
		r.files = append(r.files, op.File{Path: name, Content: content, Mode: 0o600})
		return name
	}
	a.TLS.CAFile, a.TLS.CertFile, a.TLS.KeyFile = file("ca.crt", ca), file("client.crt", cert), file("client.key", key)
	a.TLS.InsecureSkipVerify = place.InsecureSkipVerify
	return a, err
}
