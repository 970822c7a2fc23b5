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

// Abbreviated is a mapping that may be written as the value of one of its fields.
type Abbreviated interface{ ShortField() string }

// ShortField names the field that a bare value sets.
func (VIP) ShortField() string { return "provider" }

// ShortField names the field that a bare value sets.
func (CNI) ShortField() string { return "provider" }

// ShortField names the field that a bare value sets.
func (Mirror) ShortField() string { return "url" }

func texts[T ~string](values ...T) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}
