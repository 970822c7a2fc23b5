package host

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
)

// RegistryDir holds a hosts.toml for each registry, which containerd reads anew for every pull.
const RegistryDir = "/etc/containerd/certs.d"

// registryHost is a server in a hosts.toml: https://github.com/containerd/containerd/blob/main/docs/hosts.md
type registryHost struct {
	Server       string     `toml:"server,omitempty"`
	Capabilities []string   `toml:"capabilities,omitempty"`
	CA           string     `toml:"ca,omitempty"`
	Client       [][]string `toml:"client,omitempty"`
	SkipVerify   bool       `toml:"skip_verify,omitempty"`
	OverridePath bool       `toml:"override_path,omitempty"`
	// containerd sends these to the server's token service too. Unlike a login in config.toml, one here
	// serves ctr as well as the kubelet, and needs no restart.
	Header map[string]string `toml:"header,omitempty,inline"`
}

// RegistryFiles is the same for every machine.
func RegistryFiles(registries map[string]spec.Registry, reveal Reveal) ([]op.File, error) {
	var files []op.File
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		f := registryFolder{dir: path.Join(RegistryDir, strings.Replace(name, egress.Others, "_default", 1)), reveal: reveal}
		if err := f.fill(egress.Places(registries, name)); err != nil {
			return nil, err
		}
		files = append(files, f.files...)
	}
	return files, nil
}

// registryFolder gathers the files of one registry.
type registryFolder struct {
	dir    string
	reveal Reveal
	files  []op.File
}

func (f *registryFolder) fill(places []egress.Place) error {
	// containerd tries the tables in the order of the text, and then the server at the top, which is
	// the registry itself unless another is named.
	var top, tables string
	for i, p := range places {
		stem, last := "registry", i == len(places)-1
		if p.Mirror {
			stem = fmt.Sprintf("mirror-%d", i+1)
		}
		h, err := f.host(p, stem)
		if err != nil {
			return err
		}
		if last && p.Host != egress.Others {
			h.Server = p.URL().String()
		}
		text, err := toml.Marshal(h)
		if err != nil {
			return err
		}
		if last {
			top = string(text)
		} else {
			tables += fmt.Sprintf("\n[host.%q]\n%s", p.URL(), text)
		}
	}
	file := Text(path.Join(f.dir, "hosts.toml"), top+tables)
	if slices.ContainsFunc(places, func(p egress.Place) bool { return p.Username != "" }) {
		file.Mode = 0o600
	}
	f.files = append(f.files, file)
	return nil
}

func (f *registryFolder) host(p egress.Place, stem string) (registryHost, error) {
	h := registryHost{SkipVerify: p.InsecureSkipVerify, OverridePath: p.Root != "/v2"}
	if p.Mirror {
		h.Capabilities = []string{"pull", "resolve"}
	}
	ca, err := p.Authority()
	if err != nil {
		return h, err
	}
	if ca != nil {
		h.CA = f.add(op.File{Path: stem + ".crt", Content: ca, Mode: 0o644})
	}
	cert, key, err := p.KeyPair(f.reveal)
	if err != nil {
		return h, err
	}
	if cert != nil {
		h.Client = [][]string{{
			f.add(op.File{Path: stem + ".cert", Content: cert, Mode: 0o644}), f.add(op.File{Path: stem + ".key", Content: key, Mode: 0o600}),
		}}
	}
	username, password, err := p.Login(f.reveal)
	if err != nil || username == "" {
		return h, err
	}
	login := base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
	if egress.IsMask(p.Password, password) {
		login = strings.TrimSpace(password) // encoded, it would look like a login
	}
	h.Header = map[string]string{"Authorization": "Basic " + login}
	return h, nil
}

func (f *registryFolder) add(file op.File) string {
	file.Path = path.Join(f.dir, file.Path)
	f.files = append(f.files, file)
	return file.Path
}
