package spec

// The parser, the schema and the reference all learn a type's forms from these methods.

// Enum is a text type with a fixed set of values.
type Enum interface{ Values() []string }

// Values lists the distributions.
func (Distribution) Values() []string { return texts(Kubeadm) }

// Values lists the modes of kube-proxy.
func (ProxyMode) Values() []string { return texts(ProxyIPTables, ProxyNFTables, ProxyNone) }

// Values lists the providers of the API address.
func (VIPProvider) Values() []string { return texts(VIPBuiltin, VIPNone) }

// Values lists the pod networks.
func (CNIProvider) Values() []string { return texts(CNIDirect, CNINone) }

// Values lists the roles.
func (Role) Values() []string { return texts(ControlPlane, Worker) }

// Values lists the ways to provision.
func (Provision) Values() []string { return texts(ProvisionSSH, ProvisionInstall) }

// Values lists the architectures.
func (Arch) Values() []string { return texts(AMD64, ARM64) }

// Values lists the boot modes.
func (BootMode) Values() []string { return texts(BootDHCP, BootProxy, BootISO) }

// Values lists the sources of the installer.
func (InstallerSource) Values() []string { return texts(FromSystem, FromDebian) }

// Values lists the datasources.
func (Datasource) Values() []string { return texts(NoCloud, EC2) }

// Values lists the ways to finish.
func (Finish) Values() []string { return texts(Reboot, Kexec) }

// Values lists the bonding modes.
func (BondMode) Values() []string {
	return texts(BondLACP, BondActiveBackup, BondRoundRobin, BondXOR, BondBroadcast, BondTLB, BondALB)
}

// Abbreviated is a mapping that may be written as the value of one of its fields.
type Abbreviated interface{ ShortField() string }

// ShortField names the field that a bare value sets.
func (VIP) ShortField() string { return "provider" }

// ShortField names the field that a bare value sets.
func (CNI) ShortField() string { return "provider" }

// ShortField names the field that a bare value sets.
func (Mirror) ShortField() string { return "url" }

// ShortField names the field that a bare value sets.
func (Download) ShortField() string { return "url" }

// ShortField names the field that a bare value sets.
func (BMC) ShortField() string { return "url" }

func texts[T ~string](values ...T) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}
