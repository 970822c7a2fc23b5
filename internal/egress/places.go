package egress

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/spec"
)

// Others is the name under registries that stands for all that are not named.
const Others = "*"

// Place is a server at which to look for a registry's content.
type Place struct {
	// Host has the port, if the file gives one.
	Host string
	// Root is the path of the API: /v2, or that with a namespace.
	Root      string
	PlainHTTP bool
	// Mirror is false for the registry itself.
	Mirror bool
	// of is the registry that a mirror stands in for.
	of string

	spec.Access
}

const apiRoot = "/v2"

// Places gives the places to try for a registry, in order: its mirrors and then, unless mirrorsOnly,
// itself. One that the file doesn't name takes the settings of "*", but never a login from there.
func Places(registries map[string]spec.Registry, registry string) []Place {
	name := canonical(registry)
	r, named := registries[name]
	if !named {
		r, named = registries[registry]
	}
	if !named || name == Others {
		r = registries[Others]
		r.Username, r.Password = "", spec.Secret{}
	}
	var places []Place
	for _, m := range r.Mirrors {
		p := mirrorPlace(registries, m)
		p.of = name
		places = append(places, p)
	}
	if r.MirrorsOnly && len(places) > 0 {
		return places
	}
	if name == dockerHub {
		registry = "registry-1.docker.io"
	}
	return append(places, Place{Host: registry, Root: apiRoot, PlainHTTP: r.InsecurePlainHTTP, Access: r.Access})
}

func mirrorPlace(registries map[string]spec.Registry, m spec.Mirror) Place {
	u, err := url.Parse(m.URL)
	if err != nil {
		u = &url.URL{} // Load has refused it
	}
	root := path.Join("/", cmp.Or(strings.Trim(u.Path, "/"), apiRoot), m.Namespace)
	p := Place{Host: u.Host, Root: root, PlainHTTP: u.Scheme == "http", Mirror: true, Access: m.Access}
	// A server's settings need to be written only once, under its own name.
	if own := registries[canonical(u.Host)]; p.Access == (spec.Access{}) && own.InsecurePlainHTTP == p.PlainHTTP {
		p.Access = own.Access
	}
	return p
}

// servers gives every place that the file names: the registries first, then the mirrors.
func servers(registries map[string]spec.Registry) []Place {
	var own, mirrors []Place
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		r := registries[name]
		if r.Access != (spec.Access{}) && name != Others {
			own = append(own, Place{Host: name, Root: apiRoot, PlainHTTP: r.InsecurePlainHTTP, Access: r.Access})
		}
		for _, m := range r.Mirrors {
			if m.Access != (spec.Access{}) {
				mirrors = append(mirrors, mirrorPlace(registries, m))
			}
		}
	}
	return append(own, mirrors...)
}

const dockerHub = "docker.io"

// canonical undoes the other names that clients have for Docker Hub.
func canonical(host string) string {
	if host = strings.ToLower(host); host == "index.docker.io" || host == "registry-1.docker.io" {
		return dockerHub
	}
	return host
}

// URL is that of the API's root.
func (p Place) URL() *url.URL {
	u := &url.URL{Scheme: "https", Host: p.Host, Path: p.Root}
	if p.PlainHTTP {
		u.Scheme = "http"
	}
	return u
}

// serves compares the scheme and the port too: a login for https is not one for http.
func (p Place) serves(u *url.URL) bool {
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return p.URL().Scheme == u.Scheme && canonical(strings.TrimSuffix(p.Host, usual)) == canonical(strings.TrimSuffix(u.Host, usual))
}

// Repository gives HOST/NAME for a repository such as library/alpine at this place. A tag or a
// digest may follow the name. It is for the place's own Transport.
func (p Place) Repository(name string) string {
	_, namespace := p.split()
	return path.Join(p.Host, namespace, name)
}

// split gives what stands for /v2 at this place, and the namespace after it.
func (p Place) split() (root, namespace string) {
	if before, after, ok := strings.Cut(p.Root+"/", apiRoot+"/"); ok {
		return before + apiRoot, strings.Trim(after, "/")
	}
	return p.Root, ""
}

// adapt turns the URL that a registry client has made into the one that containerd would ask for.
func (p Place) adapt(u *url.URL) {
	root, _ := p.split()
	if rest, ok := strings.CutPrefix(u.Path, apiRoot+"/"); ok && !strings.HasPrefix(u.Path, root+"/") {
		u.Path, u.RawPath = root+"/"+rest, ""
	}
	// A mirror of many registries learns from this which one is meant.
	if p.of != "" && u.RawQuery == "" && (strings.Contains(u.Path, "/manifests/") || strings.Contains(u.Path, "/blobs/")) {
		u.RawQuery = url.Values{"ns": {p.of}}.Encode()
	}
}

// Login looks the place's login up. Both parts are empty if it has none.
func (p Place) Login(reveal Reveal) (username, password string, err error) {
	if p.Password.IsZero() {
		return p.Username, "", nil
	}
	value, err := reveal(p.Password)
	if err != nil {
		return "", "", SettingError{fmt.Errorf("registries: the password for %s: %w", p.Host, err)}
	}
	return p.Username, p.Password.Trim(value), nil
}
