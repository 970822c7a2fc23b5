package spec

// Provision is how a machine gets its operating system.
type Provision string

// The ways to provision.
const (
	ProvisionSSH     Provision = "ssh"
	ProvisionInstall Provision = "install"
)

// Arch is a processor architecture.
type Arch string

// The architectures.
const (
	AMD64 Arch = "amd64"
	ARM64 Arch = "arm64"
)

// Image is a disk image: raw or qcow2, plain or compressed with gzip, xz, bzip2 or zstd. It
// replaces an inherited one whole. A URL or path alone is short for {url: URL}.
type Image struct {
	Download
	// The image for amd64 machines, in place of url.
	AMD64 Download `json:"amd64,omitzero"`
	// The image for arm64 machines, in place of url.
	ARM64 Download `json:"arm64,omitzero"`
}

// For gives the image of an architecture. It has no URL if there is none.
func (i Image) For(arch Arch) Download {
	switch {
	case i.URL != "":
		return i.Download
	case arch == ARM64:
		return i.ARM64
	}
	return i.AMD64
}

// Disk picks the disk to install on. Exactly one must match all that is given. It replaces an
// inherited one whole. Removable and USB disks match only by serial, wwn or path.
type Disk struct {
	// Its serial number.
	Serial string `json:"serial,omitempty"`
	// Its World Wide Name or NVMe EUI.
	WWN string `json:"wwn,omitempty"`
	// Its name in /dev/disk/by-id or by-path. A name such as /dev/sda can change between boots, and
	// counts only on a machine with one disk.
	Path string `json:"path,omitempty"`
	// The least size, as in 200GB or 1.5TiB.
	MinSize Size `json:"minSize,omitempty"`
	// The greatest size.
	MaxSize Size `json:"maxSize,omitempty"`
}

// Size is a number of bytes, written with a unit.
type Size int64

// BMC is how a machine is switched on. A URL alone is short for {url: URL}.
type BMC struct {
	// ipmi://HOST[:PORT][?boot=bios], redfish://HOST[:PORT][/PATH], redfish+http://..., wol://[BROADCAST[:PORT]] for
	// Wake-on-LAN, or none, with which Slipway asks you to switch it on. Default: none.
	URL string `json:"url,omitempty"`
	// The login name.
	Username string `json:"username,omitempty"`
	// The password.
	Password Secret `json:"password,omitzero"`
	// A PEM file with the authority that signed its certificate.
	CA Path `json:"ca,omitempty"`
	// The SHA-256 fingerprint of its certificate, in hex with or without colons; only on a machine. No other is accepted.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Accept any certificate.
	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`
	// IPMI's cipher suite, 17 or 3. Default: 17, and then 3.
	CipherSuite uint8 `json:"cipherSuite,omitempty" jsonschema:"minimum=1,maximum=17"`
}

// NoBMC is the bmc.url of a machine that a person switches on.
const NoBMC = "none"

// Install is what an install leaves on the disk besides the image. A change has no effect on a
// machine that is installed.
type Install struct {
	// Public keys for ssh.user, beside those with which Slipway would log in. Lists add up.
	AuthorizedKeys []string `json:"authorizedKeys,omitempty"`
	// Further users. Lists add up.
	Users []User `json:"users,omitempty"`
	// Time servers. Default: the image's.
	NTP []string `json:"ntp,omitempty"`
	// PEM files with authorities for the system to trust. Lists add up.
	CACertificates []Path `json:"caCertificates,omitempty"`
	// The proxy of apt, dnf and logins. Every user of the machine can read a password in it. Default: proxy.
	Proxy Proxy `json:"proxy,omitzero"`
	// Your own cloud-init user data, such as a #cloud-config or a script. Its users, bootcmd and time
	// servers add to Slipway's. Leave out ssh_keys, as the installer makes the host key.
	UserData Secret `json:"userData,omitzero"`
	// Where cloud-init gets userData: nocloud from the disk, ec2 from the boot service. Default: nocloud.
	Datasource Datasource `json:"datasource,omitempty"`
	// How the installer ends: reboot, or kexec, which skips the firmware. Default: reboot.
	Finish Finish `json:"finish,omitempty"`
	// A file with actions to run in place of writing the image: a Tinkerbell Template, or its data alone.
	Workflow Path `json:"workflow,omitempty"`
	// Variables for the workflow, as in Tinkerbell's hardwareMap.
	Values map[string]string `json:"values,omitempty"`
}

// User is a login on an installed machine.
type User struct {
	// The login name.
	Name string `json:"name"`
	// Its public SSH keys.
	AuthorizedKeys []string `json:"authorizedKeys,omitempty"`
	// Allow sudo without a password.
	Sudo bool `json:"sudo,omitempty"`
}

// Proxy is an HTTP proxy. It replaces an inherited one whole.
type Proxy struct {
	// The proxy's URL for http. It is a secret, as it may hold a password.
	HTTP Secret `json:"http,omitzero"`
	// The proxy's URL for https. Default: http.
	HTTPS Secret `json:"https,omitzero"`
	// Hosts, domains and ranges to reach directly.
	NoProxy []string `json:"noProxy,omitempty"`
}

// IsZero reports whether nothing was given.
func (p Proxy) IsZero() bool { return p.HTTP.IsZero() && p.HTTPS.IsZero() && len(p.NoProxy) == 0 }

// Datasource is where cloud-init gets its user data.
type Datasource string

// The datasources.
const (
	NoCloud Datasource = "nocloud"
	EC2     Datasource = "ec2"
)

// Finish is how the installer ends.
type Finish string

// The ways to finish.
const (
	Reboot Finish = "reboot"
	Kexec  Finish = "kexec"
)
