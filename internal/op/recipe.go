package op

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// What join data leaves on a VM until it has joined. Launch templates hold these names, so they never move.
const (
	JoinDir = "/var/lib/slipway-join"
	// JoinFile holds a JoinData, and RecipeFile the Recipe that was fetched with it.
	JoinFile   = JoinDir + "/join.json"
	RecipeFile = JoinDir + "/recipe.json"
	// JoinVersion is that of a JoinData's format.
	JoinVersion = 1
)

// JoinData is all that a scaling group's VM is given. The rest it fetches from the cluster.
type JoinData struct {
	Version int `json:"version"`
	// Server is the API's URL, and CA its authority in PEM.
	Server string `json:"server"`
	CA     string `json:"ca"`
	Token  string `json:"token"`
	// Kit is the path in the API of the Secret that holds the recipe.
	Kit string `json:"kit"`
}

// Marks stand in a recipe for what only the VM knows.
const (
	MarkName       = "slipway-mark-name.invalid"
	MarkProviderID = "slipway-mark-provider-id"
	MarkInterface  = "slipway-mark-interface"
	MarkResolvConf = "/slipway-mark-resolv-conf"
	MarkToken      = "slipway-mark-token"
)

// MarkAddress is the mark for the VM's address of ip's family. No network can have it.
func MarkAddress(ip netip.Addr) netip.Addr {
	if ip.Is4() {
		return netip.AddrFrom4([4]byte{249, 251, 253, 249})
	}
	return netip.MustParseAddr("100::f9fb:fdf9")
}

// Recipe takes a bare VM to a worker, in the order of its fields. Only the slipway-node of the build that made it reads it.
type Recipe struct {
	Question Survey
	// Member lacks the VM's name and addresses.
	Member Member
	// Env has the proxy's variables, and Timeout bounds each download and wait.
	Env     []string
	Timeout time.Duration

	NoFirewall, Permissive bool
	// Packages gives the package of each of Question's tools, by package manager or else under "".
	Packages map[string]map[string]string
	Files    []File
	// Kernel has all that is wanted, of which the VM may have some.
	Kernel   Kernel
	Installs []Install
	// Sources says where each of those is, by architecture and part.
	Sources map[string]map[string]Source
	// Mirror is how to get at them.
	Mirror Access
	Units  []Unit
	Then   []Run
	// Proof is a file that is there once the kubelet has credentials of its own. The Spent files then go.
	Proof string
	Spent []string
}

// Source is a release file. Its URL may hold a password.
type Source struct{ URL, SHA256 string }

// Access is a server's login and trust. CA, Cert and Key are PEM.
type Access struct {
	Username, Password string
	CA, Cert, Key      []byte
	Insecure           bool
}

// ToolPackages are those of the machine's missing tools, from a table like [Recipe.Packages].
func (f Facts) ToolPackages(table map[string]map[string]string) (names []string) {
	for _, tool := range f.MissingTools {
		names = append(names, cmp.Or(table[tool][f.PackageManager], table[tool][""]))
	}
	return names
}

// ZonePackages are what the machine lacks to set a time zone.
func (f Facts) ZonePackages(zone string) []string {
	switch {
	case zone == "" || f.System.HasZones || f.System.KnowsZone:
		return nil
	case f.PackageManager == "zypper":
		return []string{"timezone"}
	}
	return []string{"tzdata"}
}

// NetfilterPackages bring br_netfilter where it is lacked. They are for the running kernel, which may not be the newest.
func (f Facts) NetfilterPackages() []string {
	redHat := slices.Contains(f.System.Family, "rhel") || slices.Contains(f.System.Family, "fedora")
	if !redHat || f.Modules["br_netfilter"] != Absent || f.System.LXC != nil || f.PackageManager == "" {
		return nil
	}
	return []string{"kernel-modules-extra-" + f.Kernel}
}

// ResolvConf is the file whose name servers pods can reach.
func (f Facts) ResolvConf() string {
	if f.Resolved {
		return "/run/systemd/resolve/resolv.conf"
	}
	return "/etc/resolv.conf"
}
