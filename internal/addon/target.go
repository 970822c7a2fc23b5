package addon

import (
	"helm.sh/helm/v4/pkg/chart/common"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"slipway.dev/slipway/internal/addon/api"
)

// target is the cluster that a chart is templated for.
type target struct {
	capabilities *common.Capabilities
	// config serves the lookup function. Without it, nothing is found.
	config   *rest.Config
	revision int
	upgrade  bool
}

func offlineTarget(kubeVersion string) (target, error) {
	t := target{capabilities: common.DefaultCapabilities.Copy(), revision: 1}
	version, err := common.ParseKubeVersion(kubeVersion)
	if err == nil {
		t.capabilities.KubeVersion = *version
	}
	return t, err
}

func liveTarget(c *api.Client) (target, error) {
	c.Discovery.Invalidate()
	version, err := c.Discovery.ServerVersion()
	if err != nil {
		return target{}, err
	}
	// An aggregated API that is down must not keep its own chart from mending it.
	_, lists, err := c.Discovery.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return target{}, err
	}
	var served common.VersionSet
	for _, list := range lists {
		served = append(served, list.GroupVersion)
		for _, r := range list.APIResources {
			served = append(served, list.GroupVersion+"/"+r.Kind)
		}
	}
	t, err := offlineTarget(version.GitVersion)
	t.capabilities.APIVersions, t.config = served, rest.CopyConfig(c.Config)
	return t, err
}

// servedBy lists what the CRDs among objects add to a cluster's capabilities.
func servedBy(objects []*unstructured.Unstructured) (served common.VersionSet) {
	for _, o := range objects {
		var crd apiextensions.CustomResourceDefinition
		if !api.RefOf(o, "").Is(api.CRD) || runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &crd) != nil {
			continue
		}
		for _, v := range crd.Spec.Versions {
			if groupVersion := crd.Spec.Group + "/" + v.Name; v.Served {
				served = append(served, groupVersion, groupVersion+"/"+crd.Spec.Names.Kind)
			}
		}
	}
	return served
}
