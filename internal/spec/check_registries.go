package spec

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

func checkRegistries(r *report, c *Cluster) {
	// k3s keeps one login and one trust for each server, and one switch for mirrorsOnly.
	type server struct {
		Access
		at field
	}
	servers, firstMirrored := map[string]server{}, ""
	access := func(at field, host string, a Access, plain bool) {
		checkAccess(r, at, a, plain)
		switch first, seen := servers[host]; {
		case !c.isK3s() || a == Access{} || !r.sound(at):
		case !seen:
			servers[host] = server{a, at}
		case first.Access != a:
			r.reject(at, "has another login or certificate for %s than line %d has, and k3s keeps one for each server; make them the same", host, r.locate(first.at).line)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Registries)) {
		registry, at := c.Registries[name], field("registries").key(name)
		if name != "*" && !isRegistry(name) {
			// The name is in the path of every field below it, and may hold a login too.
			const text = `a registry's name is a host in lower case with an optional port, as in docker.io, or "*"`
			r.add(&r.errors, r.locate(at), "registries", text, about("registries", text))
			continue
		}
		if name == "index.docker.io" || name == "registry-1.docker.io" {
			r.reject(at, "is not the name by which images ask for Docker Hub, so these settings would go unused; write docker.io")
		}
		if name == "*" && registry.Username != "" {
			r.reject(at.dot("username"), "would be sent to any registry that an image names; write the login under that registry's own name, or on a mirror")
		}
		if name == "*" && registry.InsecurePlainHTTP {
			r.reject(at.dot("insecurePlainHTTP"), "can't be set for all registries at once; write it under each one's own name")
		}
		access(at, name, registry.Access, registry.InsecurePlainHTTP)
		seen := map[string]field{}
		for i, mirror := range registry.Mirrors {
			f := at.dot("mirrors").index(i)
			if u := checkMirror(r, f, mirror); u != nil {
				access(f, u.Host, mirror.Access, u.Scheme == "http")
				foldNamespace(&mirror)
				if root := strings.TrimSuffix(strings.TrimRight(mirror.URL, "/"), "/v2"); r.sound(f) {
					checkUnique(r, seen, f.dot("url"), root)
				}
			}
		}
		checkRewrite(r, c, at, registry)
		switch only := at.dot("mirrorsOnly"); {
		case !r.sound(only, at.dot("mirrors")):
		case len(registry.Mirrors) == 0:
			if registry.MirrorsOnly {
				r.reject(only, "leaves no source for images, as there are no mirrors; add one, or remove this")
			}
		case firstMirrored == "":
			firstMirrored = name
		case c.isK3s() && c.Registries[firstMirrored].MirrorsOnly != registry.MirrorsOnly:
			r.reject(only, "differs from that of %s, and k3s has one switch for all registries; set it on all that have mirrors, or on none", firstMirrored)
		}
	}
}

func checkMirror(r *report, at field, m Mirror) *url.URL {
	u := checkURL(r, at.dot("url"), m.URL)
	switch {
	case u == nil:
	case u.User != nil:
		r.reject(at.dot("url"), "can't hold a login, which would show in plans and logs; write it in username and password, beside url")
	case m.Namespace == "":
	case !repositoryPath.MatchString(m.Namespace):
		r.reject(at.dot("namespace"), "%q must be a project's path in lower case, as in k8s or proxy/k8s, with no slash at either end", m.Namespace)
	case !slices.Contains([]string{"", "/v2"}, strings.TrimRight(u.Path, "/")):
		r.reject(at.dot("namespace"), "is short for a path, and url has one; remove one of them")
	}
	return u
}

func checkRewrite(r *report, c *Cluster, at field, registry Registry) {
	f := at.dot("rewrite")
	switch {
	case len(registry.Rewrite) == 0 || !r.sound(distributionField):
	case !c.isK3s():
		r.reject(f, "is for k3s, as upstream's containerd can't rewrite names; to put a project before them, give the mirror a namespace")
	case len(registry.Mirrors) == 0 && r.sound(at.dot("mirrors")):
		r.reject(f, "applies only at mirrors, and there are none; add one, or remove this")
	}
	for pattern := range registry.Rewrite {
		if _, err := regexp.Compile(pattern); err != nil {
			r.reject(f.key(pattern), "is not a regular expression in Go's syntax: %q", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
		}
	}
}

func checkAccess(r *report, at field, a Access, plain bool) {
	if !r.sound(at) {
		return
	}
	checkPair(r, at, "username", a.Username != "", "password", !a.Password.IsZero())
	checkPair(r, at, "clientCert", a.ClientCert != "", "clientKey", !a.ClientKey.IsZero())
	if strings.Contains(a.Username, ":") || hasControl(a.Username) {
		r.reject(at.dot("username"), "can't hold a colon or line break; the password goes in password")
	}
	switch {
	case a.CA != "" && a.InsecureSkipVerify:
		r.warn(at.dot("ca"), "has no effect with insecureSkipVerify")
	case plain && a.Username != "":
		r.warn(at.dot("password"), "crosses the network in the clear, as the server speaks plain http")
	}
}

// checkPair reports one of two fields that was given without the other.
func checkPair(r *report, at field, a string, hasA bool, b string, hasB bool) {
	if hasB {
		a, b = b, a
	}
	if hasA != hasB {
		r.reject(at.dot(b), "is needed with %s", a)
	}
}
