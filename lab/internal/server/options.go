// Package server is a virtual server: QEMU, raw disks, a BMC, and the board that switches them.
package server

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Firmware is how a server boots.
type Firmware string

// BMC is the protocol of a server's BMC.
type BMC string

// Mode is how a server reaches the boot service.
type Mode string

// The choices. The first of each kind is the default.
const (
	UEFI Firmware = "uefi"
	BIOS Firmware = "bios"
	HTTP Firmware = "http" // UEFI with HTTP boot and no PXE

	IPMI    BMC = "ipmi"
	Redfish BMC = "redfish"
	Manual  BMC = "manual"

	DHCP  Mode = "dhcp"
	Proxy Mode = "proxy" // the network has a DHCP server of its own
	ISO   Mode = "iso"
	Relay Mode = "relay" // the server is on the far segment
)

// Options say what kind of server one is.
type Options struct {
	Firmware Firmware
	BMC      BMC
	Mode     Mode
	TwoDisks bool // a small disk of random data comes before the one to install on
	Used     bool // the disk to install on holds a file system
	Real     bool // the disk boots in QEMU, and not as a container
	Bond     bool // two ports lead to a switch that wants LACP and a VLAN tag
	QCOW2    bool // the cluster file names the image in that format
}

// Words are the options as they are written.
const Words = "uefi, bios, http; ipmi, redfish, manual; dhcp, proxy, iso, relay; two-disks, used, real, bond, qcow2"

// implied are the options that another brings with it.
var implied = map[string][]string{"iso": {"redfish"}, "bond": {"iso", "redfish", "real"}}

// Parse reads items of the form NAME[:OPTION...], and returns the options of each host that they name.
// The name "all" stands for every one of hosts. The options of several items for one host add up.
func Parse(items, hosts []string) (map[string]Options, error) {
	words := map[string][]string{}
	for _, item := range items {
		fields := strings.Split(item, ":")
		names := fields[:1]
		if fields[0] == "all" {
			names = hosts
		} else if !slices.Contains(hosts, fields[0]) {
			return nil, fmt.Errorf("--metal %s: the lab will have no host %q; choose from %s, or all", item, fields[0], strings.Join(hosts, ", "))
		}
		for _, name := range names {
			words[name] = append(words[name], fields[1:]...)
		}
	}
	servers := map[string]Options{}
	for _, name := range slices.Sorted(maps.Keys(words)) {
		o, err := parseWords(words[name])
		if err != nil {
			return nil, fmt.Errorf("--metal %s: %w", name, err)
		}
		servers[name] = o
	}
	return servers, nil
}

func parseWords(words []string) (Options, error) {
	o := Options{Firmware: UEFI, BMC: IPMI, Mode: DHCP}
	flags := map[string]*bool{"two-disks": &o.TwoDisks, "used": &o.Used, "real": &o.Real, "bond": &o.Bond, "qcow2": &o.QCOW2}
	type choice struct{ word, givenAs string }
	chosen := map[string]choice{}
	for _, given := range words {
		for _, word := range append([]string{given}, implied[given]...) {
			kind := word
			switch {
			case slices.Contains([]Firmware{UEFI, BIOS, HTTP}, Firmware(word)):
				kind, o.Firmware = "firmware", Firmware(word)
			case slices.Contains([]BMC{IPMI, Redfish, Manual}, BMC(word)):
				kind, o.BMC = "BMC", BMC(word)
			case slices.Contains([]Mode{DHCP, Proxy, ISO, Relay}, Mode(word)):
				kind, o.Mode = "boot mode", Mode(word)
			case flags[word] != nil:
				*flags[word] = true
			default:
				return o, fmt.Errorf("unknown option %q; choose from %s", word, Words)
			}
			if earlier, ok := chosen[kind]; ok && earlier.word != word {
				return o, fmt.Errorf("%s and %s each need a different %s; leave one out", earlier.givenAs, given, kind)
			}
			chosen[kind] = choice{word, given}
		}
	}
	return o, nil
}

// Tools returns the programs that such a server needs.
func (o Options) Tools() []string {
	tools := []string{qemu, "sfdisk", "mke2fs", "e2fsck", "resize2fs"}
	if o.BMC == IPMI {
		tools = append(tools, "ipmi_sim")
	}
	if o.Mode == Proxy || o.Mode == Relay {
		tools = append(tools, "dnsmasq")
	}
	return tools
}
