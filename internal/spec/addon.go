package spec

import (
	"encoding/json"
	"strings"
)

// Addon is a Helm chart of your own, manifests, or both.
type Addon struct {
	// Its name, which is also the Helm release's.
	Name string `json:"name"`
	// Its namespace, which is made if it is missing. Default: its name for a chart, or else default.
	Namespace string `json:"namespace,omitempty"`
	// The chart to install.
	Chart Chart `json:"chart,omitzero"`
	// Files of values for the chart. A later one wins.
	ValuesFiles []Path `json:"valuesFiles,omitempty"`
	// Values for the chart, over those of the files.
	Values Values `json:"values,omitempty"`
	// Values that are secret, by their dotted paths, over all others. A backslash before a dot makes it part of a key.
	SecretValues map[string]Secret `json:"secretValues,omitempty"`
	// Files or folders of objects, applied once the chart is ready.
	Manifests []Download `json:"manifests,omitempty"`
	// Add-ons that must be ready first. The CNI and the load balancer always are.
	Needs []string `json:"needs,omitempty"`
	// How long it may take to become ready. Default: timeouts.addon.
	Timeout Duration `json:"timeout,omitempty"`
}

// Chart is where a Helm chart is. A value alone is short for {url: VALUE}. Logins and authorities come from registries.
type Chart struct {
	// A repository's http or https URL, the URL of a .tgz, an oci URL with the chart's name, or the path of a folder or .tgz.
	URL Location `json:"url,omitempty"`
	// The chart's name in a repository. Default: the add-on's name.
	Name string `json:"name,omitempty"`
	// Its exact version. Needed for a repository, and for an oci URL with no tag or digest.
	Version string `json:"version,omitempty"`
}

// InRepository reports whether URL is a repository with an index, and not the chart itself.
func (c Chart) InRepository() bool {
	address, _, _ := strings.Cut(string(c.URL), "?")
	return strings.HasPrefix(address, "http") && !strings.HasSuffix(address, ".tgz") && !strings.HasSuffix(address, ".tar.gz")
}

// Values is a chart's values, by their top-level keys. A null is kept, as Helm takes it to delete a default.
type Values map[string]json.RawMessage

// Release overrides what Slipway would install for a provider.
type Release struct {
	// The provider's version. Default: the one that is installed, or else that of Slipway's table.
	Version Version `json:"version,omitzero"`
	// Another place for its Helm chart, such as a mirror or a file.
	Chart Location `json:"chart,omitempty"`
	// Values for its chart, over Slipway's own. With the load balancer kube-vip, those under cloudProvider are for its cloud provider.
	Values Values `json:"values,omitempty"`
}
