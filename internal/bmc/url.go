package bmc

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

const (
	ipmiPort = "623"
	urlForms = "ipmi://HOST[:PORT], redfish://HOST[:PORT][/PATH], redfish+http://HOST[:PORT][/PATH], wol://[BROADCAST[:PORT]] or none"
)

// location is a parsed Config.URL.
type location struct {
	name               string // safe to show
	scheme, host, port string

	bios      bool
	redfish   url.URL
	broadcast netip.Addr
	wolPort   uint16
}

// parseURL never repeats raw in an error, as it may hold a password.
func parseURL(raw string) (location, error) {
	if raw == "" || raw == "none" {
		return location{name: "none"}, nil
	}
	if strings.Contains(raw, "@") {
		return location{}, errors.New("the BMC's URL may not hold a login; set bmc.username and bmc.password")
	}
	u, err := url.Parse(raw)
	if err != nil || u.Opaque != "" || u.Fragment != "" {
		return location{}, errors.New("the BMC's URL must be " + urlForms)
	}
	at := location{name: u.Scheme + "://" + u.Host + u.EscapedPath(), scheme: u.Scheme, host: u.Hostname(), port: u.Port()}
	if err := at.read(u); err != nil {
		return location{}, fmt.Errorf("the BMC's URL %w", err)
	}
	return at, nil
}

func (at *location) read(u *url.URL) error {
	port, err := strconv.ParseUint(at.port, 10, 16)
	if at.port != "" && (err != nil || port == 0) {
		return errors.New("needs a port from 1 to 65535")
	}
	path := strings.TrimSuffix(u.Path, "/")
	switch at.scheme {
	case "ipmi":
		at.bios = u.RawQuery == "boot=bios"
		if u.RawQuery != "" && !at.bios && u.RawQuery != "boot=efi" {
			return errors.New("takes no option but ?boot=bios or ?boot=efi")
		}
	case "redfish", "redfish+http":
		at.redfish = url.URL{Scheme: "https", Host: u.Host, Path: path}
		if at.scheme == "redfish+http" {
			at.redfish.Scheme = "http"
		}
	case "wol":
		at.wolPort = uint16(port)
		if at.broadcast, _ = netip.ParseAddr(at.host); at.host != "" && !at.broadcast.Is4() {
			return errors.New("needs an IPv4 broadcast address after wol://, or nothing")
		}
	default:
		return errors.New("must be " + urlForms)
	}
	switch {
	case at.host == "" && at.scheme != "wol":
		return errors.New("has no host")
	case strings.Contains(at.host, ":") && !strings.HasPrefix(u.Host, "["):
		return errors.New("needs brackets around an IPv6 address")
	case path != "" && at.redfish.Host == "":
		return fmt.Errorf("takes no path with %s://", at.scheme)
	case u.RawQuery != "" && at.scheme != "ipmi":
		return fmt.Errorf("takes no options with %s://", at.scheme)
	}
	return nil
}
