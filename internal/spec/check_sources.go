package spec

import (
	"math"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

var repositoryPath = regexp.MustCompile(`^[a-z0-9]+([._-]+[a-z0-9]+)*(/[a-z0-9]+([._-]+[a-z0-9]+)*)*$`)

// checkSources checks where files and images come from. It quotes no URL, as one may hold a password.
func checkSources(r *report, c *Cluster) {
	if repository := c.Kubernetes.ImageRepository; repository != "" {
		host, path, hasPath := strings.Cut(repository, "/")
		if !isRegistry(host) || hasPath && !repositoryPath.MatchString(path) {
			r.reject("kubernetes.imageRepository", "must be a registry with an optional path, as in registry.example.com/k8s, with no scheme, tag or final slash")
		}
	}
	if c.Downloads.Mirror != "" {
		checkURL(r, "downloads.mirror", c.Downloads.Mirror)
	}
	checkRegistries(r, c)
	checkProxy(r, "proxy", c.Proxy)
}

func checkURL(r *report, at field, raw string) *url.URL {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || hasSpace(raw):
		r.reject(at, "must be an http or https URL, as in https://mirror.example.com")
	case strings.ContainsAny(raw, "?#"):
		r.reject(at, "can't have a query or fragment, as paths are added to it")
	case u.Port() != "" && !isPort(u.Port()):
		r.reject(at, "must have a port from 1 to 65535")
	default:
		return u
	}
	return nil
}

// isRegistry reports whether s is host or host:port.
func isRegistry(s string) bool {
	host := s
	if i := strings.LastIndexByte(s, ':'); i >= 0 && !strings.HasSuffix(s, "]") {
		if host = s[:i]; !isPort(s[i+1:]) {
			return false
		}
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		ip, err := netip.ParseAddr(host[1 : len(host)-1])
		return err == nil && ip.Is6() && ip.Zone() == ""
	}
	return isDNSName(host)
}

func isPort(s string) bool {
	_, err := parseInt(s, 1, math.MaxUint16)
	return err == nil && s[0] != '+'
}
