package catalog

import (
	"fmt"
	"path"
	"strings"

	"slipway.dev/slipway/internal/spec"
)

// The names of the add-ons.
const (
	kubeVIPName       = "kube-vip"
	servicesName      = "kube-vip-services"
	cloudProviderName = "kube-vip-cloud-provider"
	flannelName       = "flannel"
	calicoCRDsName    = "calico-crds"
	calicoName        = "calico"
	ciliumName        = "cilium"
	ciliumBGPName     = "cilium-bgp"
	metalLBName       = "metallb"
)

// pin is what a new cluster gets of a provider.
type pin struct {
	version string
	// oldest is the first version that has all the settings that Slipway uses.
	oldest string
	// repository is empty for a chart of Slipway's own.
	repository spec.Location
	chart      string
	// prefix is what the chart's versions have before the number.
	prefix string
}

var pins = map[string]pin{
	kubeVIPName:       {version: "1.2.3", oldest: "0.9.0", chart: "kube-vip"},
	servicesName:      {version: "1.2.3", oldest: "0.9.0", chart: "kube-vip"},
	cloudProviderName: {version: "0.0.12", oldest: "0.0.12"},
	flannelName:       {"0.28.9", "0.27.0", "https://flannel-io.github.io/flannel", "flannel", "v"},
	calicoName:        {"3.32.1", "3.32.0", "https://docs.tigera.io/calico/charts", "tigera-operator", "v"},
	ciliumName:        {"1.20.0", "1.18.0", "https://helm.cilium.io", "cilium", ""},
	metalLBName:       {"0.16.2", "0.15.0", "https://metallb.github.io/metallb", "metallb", ""},
}

// calicoCRDsChart stands beside Calico's other chart, and has the same versions.
const calicoCRDsChart = "crd.projectcalico.org.v1"

// isUpstream reports whether a chart is in one of the table's repositories.
func isUpstream(chart spec.Chart) bool {
	for _, p := range pins {
		if p.repository != "" && p.repository == chart.URL {
			return true
		}
	}
	return false
}

// version is the file's, else the installed one, else the table's.
func (in Input) version(name, at string, r spec.Release) (string, error) {
	p := pins[name]
	if r.Version.IsZero() {
		if installed := in.Installed[name]; installed != "" {
			return installed, nil
		}
		return p.version, nil
	}
	oldest, err := spec.ParseVersion(p.oldest)
	if err != nil {
		return "", err
	}
	if r.Version.Compare(oldest) < 0 {
		return "", fmt.Errorf("%s.version: %s %s lacks settings that Slipway uses; choose %s or later", at, name, r.Version, oldest)
	}
	return r.Version.String(), nil
}

// release gives an add-on's version and its chart, which is zero if it is Slipway's own.
func (in Input) release(name, at string, r spec.Release) (string, spec.Chart, error) {
	version, err := in.version(name, at, r)
	p := pins[name]
	chart := spec.Chart{URL: p.repository}
	if r.Chart != "" {
		chart.URL = r.Chart
	}
	switch url := string(chart.URL); {
	case chart.InRepository():
		chart.Name, chart.Version = p.chart, p.prefix+version
	case strings.HasPrefix(url, "oci://") && !strings.ContainsAny(path.Base(url), ":@"):
		chart.Version = p.prefix + version
	}
	return version, chart, err
}
