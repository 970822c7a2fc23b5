package spec

import "net/netip"

// Boot is the boot service, which installs bare metal.
type Boot struct {
	// The IPv4 address at which machines reach the service. Needed with provision: install.
	Address netip.Addr `json:"address,omitzero"`
	// An SSH host, as [user@]host[:port], on which slipway serve runs. Default: apply runs the service itself.
	Host string `json:"host,omitempty"`
	// The stack of a management cluster to use as the service. Its address is then boot.address.
	Stack BootStack `json:"stack,omitzero"`
	// The service's ports, other than DHCP's and TFTP's.
	Ports BootPorts `json:"ports,omitzero"`
	// Proxies whose X-Forwarded-For the metadata service believes.
	TrustedProxies []netip.Prefix `json:"trustedProxies,omitempty"`
	// Where the installer comes from.
	Installer Installer `json:"installer,omitzero"`

	MachineBoot
}

// MachineBoot is how a machine gets into the installer.
type MachineBoot struct {
	// dhcp gives the machine its address, and ignores strangers; proxy works beside the network's own
	// DHCP server; iso needs no DHCP, and boots from virtual media or a USB stick. Default: dhcp.
	Mode BootMode `json:"mode,omitempty"`
	// The iPXE build to send: snponly.efi, ipxe.efi or undionly.kpxe. Default: the one that uses the firmware's NIC driver.
	IPXE string `json:"ipxe,omitempty"`
	// Further arguments for the installer's kernel. Anyone on the network can read them. Lists add up.
	KernelArgs []string `json:"kernelArgs,omitempty"`
}

// BootMode is how the boot service reaches a machine.
type BootMode string

// The boot modes.
const (
	BootDHCP  BootMode = "dhcp"
	BootProxy BootMode = "proxy"
	BootISO   BootMode = "iso"
)

// BootPorts are the ports of the boot service.
type BootPorts struct {
	// iPXE, its scripts, the installer and ISOs. Default: 7080.
	HTTP uint16 `json:"http,omitempty"`
	// The installer's orders and images. Default: 7443.
	HTTPS uint16 `json:"https,omitempty"`
	// EC2-style metadata. Default: 7172.
	Metadata uint16 `json:"metadata,omitempty"`
	// The log of iPXE and the installer. iPXE can only use the default: 514.
	Syslog uint16 `json:"syslog,omitempty"`
}

// Installer says where the installer comes from. Give at most one of source, packages and url.
type Installer struct {
	// Whose kernel and iPXE to build it from: this system's, or Debian's stable release.
	// Default: the installer of a release; without one, system if it has both and downloads.mirror is not set, or else debian.
	Source InstallerSource `json:"source,omitempty"`
	// Packages (.deb or .rpm) of a kernel, iPXE and any firmware, to build it from.
	Packages []Download `json:"packages,omitempty"`
	// A folder, or the URL of one, that slipway installer build --out has filled.
	URL Location `json:"url,omitempty"`
	// The checksums of that folder's manifests, by architecture, as the build prints them. A plain http URL needs them.
	SHA256 map[string]string `json:"sha256,omitempty"`
	// Use a plain http URL without them.
	InsecureSkipChecksum bool `json:"insecureSkipChecksum,omitempty"`
	// An installer.iso from such a folder, or its URL, to use in place of the installer's own.
	ISO Download `json:"iso,omitzero"`
}

// InstallerSource names a distribution to build the installer from.
type InstallerSource string

// The sources of the installer.
const (
	FromSystem InstallerSource = "system"
	FromDebian InstallerSource = "debian"
)

// Location is a URL, or a file on the workstation, which Load makes absolute.
type Location string

// Download is a file, and how to check it. A URL or path alone is short for {url: URL}.
type Download struct {
	// An http, https or oci URL, or a path.
	URL Location `json:"url,omitempty"`
	// Its checksum as published. A path, or an oci URL with a digest, needs none.
	SHA256 string `json:"sha256,omitempty"`
	// The same, where only SHA-512 is published.
	SHA512 string `json:"sha512,omitempty"`
	// Use it without a checksum.
	InsecureSkipChecksum bool `json:"insecureSkipChecksum,omitempty"`
	// The login name for its server or registry.
	Username string `json:"username,omitempty"`
	// That login's password. It stays with the workstation and the boot service.
	Password Secret `json:"password,omitzero"`
	// A PEM file with the authority that signed the server's certificate.
	CA Path `json:"ca,omitempty"`
}
