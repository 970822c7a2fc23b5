// Package egress is the way out of a cluster's network: the proxy and the registries of the cluster
// file, as machines and the workstation use them.
package egress

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/spec"
)

// Reveal gives a secret's value. Where the result is only shown it gives a mask: the secret's
// String, "(hidden)" or "(secret)".
type Reveal = func(spec.Secret) ([]byte, error)

// LookUp is the Reveal that gives values.
func LookUp(s spec.Secret) ([]byte, error) { return s.Bytes() }

// Vars is a machine's proxy variables. The nil Vars has none.
type Vars struct {
	http, https string
	// These make up NO_PROXY. fixed does not change when a machine is added.
	fixed    []string
	networks []netip.Prefix
	own      []string
}

// Env gives the variables of any machine, or nil if the file has no proxy.
func Env(c *spec.Cluster, reveal Reveal) (*Vars, error) {
	http, https, err := proxyURLs(c.Proxy, reveal)
	if err != nil || https == "" {
		return nil, err
	}
	return &Vars{http, https, fixedHosts(c), machineNetworks(c), nil}, nil
}

// With adds what only one machine reaches directly: its names, and the networks that a survey found on it.
func (v *Vars) With(hosts []string) *Vars {
	if v == nil {
		return nil
	}
	return &Vars{v.http, v.https, v.fixed, v.networks, hosts}
}

// List gives NAME=value for each variable, in both cases, as programs disagree on that.
func (v *Vars) List() []string {
	if v == nil {
		return nil
	}
	return list(v.http, v.https, strings.Join(unique(slices.Concat(v.fixed, machineHosts(v.networks, v.own))), ","))
}

// Direct is a List that turns off any proxy that a command would inherit.
func Direct() []string {
	return append(list("", "", ""), "ALL_PROXY=", "all_proxy=", "FTP_PROXY=", "ftp_proxy=")
}

func list(http, https, direct string) []string {
	return []string{
		"HTTP_PROXY=" + http, "http_proxy=" + http, "HTTPS_PROXY=" + https, "https_proxy=" + https, "NO_PROXY=" + direct, "no_proxy=" + direct,
	}
}

// These are all that systemd.exec(5) gives a meaning between double quotes.
var systemdEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")

// File gives the variables as an EnvironmentFile of systemd. It may hold a password.
func (v *Vars) File() string {
	var text strings.Builder
	for _, entry := range v.List() {
		name, value, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&text, "%s=\"%s\"\n", name, systemdEscapes.Replace(value))
	}
	return text.String()
}

// Digest changes with all but the machines, so it tells when a program that talks to no other machine
// needs a restart. A weak password can be guessed from it.
func (v *Vars) Digest() string {
	if v == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", v.http, v.https, v.fixed)))
}

// String keeps a password out of what is printed.
func (*Vars) String() string { return "(proxy variables)" }

// IsMask reports whether text is what a Reveal gives in place of the value of s.
func IsMask(s spec.Secret, text string) bool {
	text = strings.TrimSpace(text)
	return text == "(hidden)" || text == "(secret)" || text != "" && text == s.String()
}

func proxyURLs(p spec.Proxy, reveal Reveal) (http, https string, err error) {
	if http, err = ProxyURL("proxy.http", p.HTTP, reveal); err != nil {
		return "", "", err
	}
	https, err = ProxyURL("proxy.https", p.HTTPS, reveal)
	return http, cmp.Or(https, http), err
}

// unsafeInURL is what a URL may hold, but pam_env or dnf would interpret.
var unsafeInURL = strings.NewReplacer("$", "%24", "'", "%27", `"`, "%22", "&", "%26", ";", "%3B")

// ProxyURL looks a proxy's URL up and checks it. An error names the field, and never quotes the URL.
func ProxyURL(field string, s spec.Secret, reveal Reveal) (string, error) {
	if s.IsZero() {
		return "", nil
	}
	value, err := reveal(s)
	if err != nil {
		return "", fmt.Errorf("%s: %w", field, err)
	}
	text := strings.TrimSpace(string(value))
	if text == "" || IsMask(s, text) {
		return text, nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(text, "?#") || strings.Trim(u.Path, "/") != "" {
		return "", fmt.Errorf("%s must be a URL, as in http://proxy.example.com:3128, with any punctuation in its password percent-encoded", field)
	}
	return unsafeInURL.Replace(u.String()), nil
}
