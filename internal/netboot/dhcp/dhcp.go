// Package dhcp answers DHCPv4 and PXE requests: with an address, as a proxy beside another server, or
// as the boot server on port 4011. It keeps no state. What a machine gets is the caller's decision.
package dhcp

import (
	"net"
	"net/netip"
	"time"

	"slipway.dev/slipway/internal/mac"
)

// The ports of the protocol.
const (
	ServerPort     = 67
	ClientPort     = 68
	BootServerPort = 4011
)

// Firmware is the way in which a client netboots.
type Firmware string

// The kinds of firmware.
const (
	BIOS     Firmware = "BIOS"
	UEFI     Firmware = "UEFI"
	UEFIHTTP Firmware = "UEFI HTTP"
	// RaspberryPi is that board's own loader. It ignores the boot file's name, and asks the TFTP server
	// for the board's firmware. UEFI on a Raspberry Pi is UEFI.
	RaspberryPi Firmware = "Raspberry Pi"
)

// Stage is what a client's message is for.
type Stage string

// The stages. Decline, Release and Elsewhere are news only, and get no reply.
const (
	Discover Stage = "discover"
	// Request takes up an offer, or checks an address after a restart.
	Request Stage = "request"
	// Renew extends a lease, by unicast or broadcast.
	Renew Stage = "renew"
	// Inform asks for everything but an address.
	Inform Stage = "inform"
	// BootServer asks port 4011 for the boot file.
	BootServer Stage = "boot server"
	// Decline says that another host answers at the address.
	Decline Stage = "decline"
	Release Stage = "release"
	// Elsewhere takes up another server's offer, as every client of a proxy does.
	Elsewhere Stage = "elsewhere"
)

// Client is what a request says of its sender.
type Client struct {
	MAC   mac.Addr
	Stage Stage
	// Address is the one that it has, asks for or declines, if any.
	Address netip.Addr
	// Server is the DHCP server that it names, if any.
	Server netip.Addr
	// Relay is the agent that passed the request on, if any.
	Relay netip.Addr
	// UUID is as SMBIOS tools show it, or empty.
	UUID string

	// Netboot is true of firmware and iPXE. The fields below are set only then.
	Netboot  bool
	Firmware Firmware
	// Arch is amd64, arm64, or empty for any other.
	Arch string
	// ArchCode is from https://www.iana.org/assignments/dhcpv6-parameters#processor-architecture.
	ArchCode uint16
	// IPXE is true of an iPXE that can fetch over HTTP and start Linux.
	IPXE bool
}

// Lease is an IPv4 address and its network. IPv6 addresses in the other fields are left out.
type Lease struct {
	Address          netip.Prefix
	Gateway          netip.Addr
	Nameservers, NTP []netip.Addr
	Hostname         string
	Search           []string
	MTU              int
	// Time is an hour if it is zero.
	Time time.Duration
}

// Boot is what to netboot. A client gets the one name that suits it, of at most 254 bytes.
// If that one is empty, it is as if there were no Boot.
type Boot struct {
	// Loader is iPXE's path on the TFTP server, for PXE.
	Loader string
	// LoaderURL is for UEFI HTTP boot.
	LoaderURL string
	// ScriptURL is for a Client with IPXE, which would otherwise load itself for ever.
	ScriptURL string
	// Syslog is where iPXE sends its log.
	Syslog netip.Addr
}

// Answer is what a client gets. With neither part it gets silence, with Boot alone proxyDHCP,
// and with Lease alone an address and no boot file.
type Answer struct {
	Lease *Lease
	Boot  *Boot
}

// Server answers requests.
type Server struct {
	// Address is the IPv4 address of this server, and of the TFTP server.
	Address netip.Addr
	// Answer is called for each well-formed request, from a goroutine for each port. It should not block.
	Answer func(Client) Answer
	// Replied, if not nil, hears of each reply that was sent.
	Replied func()
	// Dropped, if not nil, hears of each packet that is malformed or whose reply could not be made or sent.
	// Anyone on the network can cause that, at any rate.
	Dropped func(from net.Addr, why error)
}
