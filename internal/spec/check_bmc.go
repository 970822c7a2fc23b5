package spec

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
)

// bmcPorts has the default port of each scheme that has a login.
var bmcPorts = map[string]string{"ipmi": "623", "redfish": "443", "redfish+http": "80"}

// parseBMC quotes nothing that may hold a login.
func parseBMC(text string) (*url.URL, error) {
	const schemes = "ipmi://, redfish://, redfish+http:// or wol://"
	if strings.Contains(text, "@") {
		return nil, errors.New("can't hold a login; write it in bmc.username and bmc.password")
	}
	if !strings.Contains(text, "://") {
		if strings.EqualFold(text, "wol") {
			return nil, errors.New("write wol:// for Wake-on-LAN")
		}
		if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() {
			text = "[" + text + "]"
		}
		if isRegistry(strings.ToLower(text)) {
			return nil, fmt.Errorf("needs a scheme; write redfish://%s or ipmi://%[1]s", text)
		}
		return nil, errors.New("must be none, or start with " + schemes)
	}
	u, err := url.Parse(text)
	if err != nil || hasSpace(text) || strings.Contains(text, "#") {
		return nil, errors.New("must be a URL, as in redfish://192.0.2.1 or ipmi://[2001:db8::1]:623")
	}
	host, hostErr := ParseHost(u.Hostname())
	hasPath := strings.Trim(u.Path, "/") != ""
	switch {
	case u.Scheme == "https":
		return nil, errors.New("write redfish:// in place of https://")
	case u.Scheme == "http":
		return nil, errors.New("write redfish+http:// in place of http://")
	case bmcPorts[u.Scheme] == "" && u.Scheme != "wol":
		return nil, fmt.Errorf("has the unknown scheme %q; expected %s", u.Scheme, schemes)
	case u.Scheme == "wol" && (u.Host != "" && !host.ip.Is4() || hasPath || u.RawQuery != ""):
		return nil, errors.New("must be wol:// alone, or with an IPv4 broadcast address, as in wol://192.0.2.255:9")
	case u.Scheme != "wol" && u.Hostname() == "":
		return nil, fmt.Errorf("needs the BMC's address, as in %s://192.0.2.1", u.Scheme)
	case u.Scheme != "wol" && hostErr != nil:
		return nil, hostErr
	case host.ip.Is6() && !strings.HasPrefix(u.Host, "["):
		return nil, fmt.Errorf("needs brackets around an IPv6 address, as in %s://[2001:db8::1]", u.Scheme)
	case u.Port() != "" && !isPort(u.Port()):
		return nil, errors.New("must have a port from 1 to 65535")
	case u.Scheme == "ipmi" && (hasPath || u.RawQuery != "" && u.RawQuery != "boot=bios"):
		return nil, errors.New("can have nothing after the host and port but ?boot=bios, for a machine without UEFI")
	case u.Scheme != "ipmi" && u.RawQuery != "":
		return nil, errors.New("can't have a query")
	}
	return u, nil
}

// checkBMC checks one level as it was written, and leaves a fingerprint as lower-case hex.
func checkBMC(r *report, at field, b *BMC, shared bool) {
	if b.URL = strings.TrimSpace(b.URL); b.URL != "" && b.URL != NoBMC {
		switch u, err := parseBMC(b.URL); {
		case err != nil:
			r.reject(at.dot("url"), "%v", err)
		case u.Scheme == "redfish+http":
			r.warn(at.dot("url"), "sends the BMC's password in the clear; use redfish:// unless the BMC has no TLS")
		}
	}
	if hasControl(b.Username) {
		r.reject(at.dot("username"), "can't hold a line break or other control character")
	}
	if b.CipherSuite != 0 && b.CipherSuite != 3 && b.CipherSuite != 17 {
		r.reject(at.dot("cipherSuite"), "must be 17 or 3; the others are weak or untried")
	}
	if b.Fingerprint != "" {
		digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(b.Fingerprint)), "sha256:")
		b.Fingerprint = strings.NewReplacer(":", "", " ", "").Replace(digits)
		if shared {
			r.reject(at.dot("fingerprint"), "is one BMC's own, so it can stand only on a machine")
		}
		if sum, err := hex.DecodeString(b.Fingerprint); err != nil || len(sum) != 32 {
			r.reject(at.dot("fingerprint"), "must be a SHA-256 fingerprint: 64 hex digits, with or without colons")
		}
	}
	atMostOne(r, at, choice{"ca", b.CA != ""}, choice{"fingerprint", b.Fingerprint != ""}, choice{"insecureSkipVerify", b.InsecureSkipVerify})
}

// checkBMCs covers SSH machines too, as slipway power uses their BMCs.
func checkBMCs(r *report, c *Cluster) {
	type place struct{ host, port, path string }
	owners := map[place]int{}
	for i := range c.Machines {
		m := machineView{r, c, i}
		b := &c.Machines[i].BMC
		if b.URL == "" || b.URL == NoBMC || !m.sound("bmc.url") {
			continue
		}
		u, err := parseBMC(b.URL)
		if err != nil {
			continue
		}
		if b.Fingerprint != "" && u.Scheme != "redfish" {
			r.warn(m.origin("bmc.fingerprint"), "has no effect, as only redfish:// has a certificate")
		}
		if u.Scheme == "wol" {
			if c.Machines[i].MAC.IsZero() {
				r.reject(m.own("mac"), "is needed for Wake-on-LAN")
			}
			continue
		}
		if m.sound("bmc") {
			checkBMCLogin(m, u.Scheme)
		}
		host, _ := ParseHost(u.Hostname())
		p := place{host: host.String(), path: strings.Trim(u.Path, "/")}
		// At their usual ports, all schemes lead to the same BMC.
		if port := cmp.Or(u.Port(), bmcPorts[u.Scheme]); port != bmcPorts[u.Scheme] {
			p.port = u.Scheme + port
		}
		if owner, taken := owners[p]; taken {
			r.reject(m.origin("bmc.url"), "%s and %s have the same BMC, so switching one would switch the other; give each machine its own",
				describe(r, c, owner), m.name())
		} else {
			owners[p] = i
		}
	}
}

func checkBMCLogin(m machineView, scheme string) {
	const where = "here, in the machine's group or at the top level"
	switch b := &m.machine().BMC; {
	case b.Username == "" && b.Password.IsZero():
		m.r.complain(m.origin("bmc.url"), "%s needs bmc.username and bmc.password; write them %s", scheme, where)
	case b.Username == "":
		m.r.complain(m.origin("bmc.password"), "%s needs bmc.username too; write it %s", scheme, where)
	case b.Password.IsZero():
		m.r.complain(m.origin("bmc.username"), "%s needs bmc.password too; write it %s", scheme, where)
	case scheme == "ipmi" && len(b.Username) > 16:
		m.r.reject(m.origin("bmc.username"), "is longer than the 16 bytes that IPMI allows")
	}
}
