package addon

import (
	"testing"
)

func TestRemovalIsOnlyByName(t *testing.T) {
	w := newWorld(t, "addons: [{name: web, chart: ./web}, {name: site, manifests: [m.yaml], needs: [web]}]\n")
	w.write("m.yaml", configMap("site"))
	w.write("web/templates/kept.yaml", configMap("kept")+"  annotations: {helm.sh/resource-policy: keep}\n")
	both := w.settings
	w.apply()
	w.says(show(w.plan("web")), "error addon-remove: --remove web: that add-on is still in the file")

	w.settings = ""
	shown, writes := w.apply()
	w.says(shown, "warning addon-left: the add-on web", "--remove site", "!destroys")
	if len(writes) > 0 {
		t.Errorf("without --remove: %v", writes)
	}
	w.says(show(w.plan("wbe")), "error addon-remove: --remove wbe: the cluster has no add-on of that name", "site, web")
	w.says(show(w.plan("web")), "error addon-remove: --remove web: the add-on site still needs it")

	shown, writes = w.apply("web", "site", "web")
	w.says(shown, "remove add-on web [destroys]", "delete Deployment web", "keep ConfigMap kept", "keep PersistentVolumeClaim data")
	w.inOrder(writes, "DELETE configmaps/default/site", "DELETE widgets/web/main", "DELETE deployments/web/web")
	w.has("!secrets/", "!configmaps/web/extra", "configmaps/web/kept", "widgets.example.com", "gadgets.example.com", "persistentvolumeclaims/web/data", "namespaces//web")

	w.settings = both
	w.apply()
	w.has("deployments/web/web")
}

func TestObjectThatWasThereFirstStays(t *testing.T) {
	const patch = "addons: [{name: dns, namespace: kube-system, manifests: [m.yaml]}]\n"
	w := newWorld(t, "")
	w.write("m.yaml", configMap("coredns")+"---\n"+configMap("own"))
	w.api.add("configmaps/kube-system/coredns", `{"apiVersion": "v1", "kind": "ConfigMap"}`)
	for range 2 {
		w.settings = patch
		w.apply()
		w.settings = ""
		shown, _ := w.apply("dns")
		w.says(shown, "delete ConfigMap own; keep ConfigMap coredns")
		w.has("configmaps/kube-system/coredns", "!configmaps/kube-system/own")
	}
}

func TestObjectMovesBetweenAddons(t *testing.T) {
	w := newWorld(t, "addons: [{name: a, manifests: [a.yaml], needs: [b]}, {name: b, manifests: [b.yaml]}]\n")
	w.write("a.yaml", configMap("a")+"---\n"+configMap("moves"))
	w.write("b.yaml", configMap("b"))
	w.apply()
	w.write("b.yaml", configMap("b")+"---\n"+configMap("moves"))
	w.says(show(w.plan()), "error addon-shared: the add-ons b and a both have ConfigMap moves")
	w.write("a.yaml", configMap("a"))
	w.apply()
	w.has("configmaps/default/moves")
}

func TestReleaseNeitherMovesNorGoesUnnamed(t *testing.T) {
	w := newWorld(t, webAddon)
	w.apply()
	w.settings = "addons: [{name: web, namespace: elsewhere, chart: ./web}]\n"
	w.says(show(w.plan()), "error addon-namespace")

	w.settings = "addons: [{name: web, namespace: web, manifests: [m.yaml]}]\n"
	w.write("m.yaml", configMap("extra"))
	w.says(show(w.plan()), "error addon-chart: the add-on web has a Helm release, and the file no longer has its chart")
}

func TestOneAllocatorAtATime(t *testing.T) {
	w := newWorld(t, "")
	allocator := func(name string) []Addon {
		return []Addon{{Name: name, Namespace: "lb", Version: "1.2.3", Stage: Provider, Role: Allocator, Objects: []any{providerObject(name)}}}
	}
	w.providers = allocator("metallb")
	w.apply()
	w.says(show(w.plan("metallb")), "error addon-remove: --remove metallb: the file still uses that add-on")
	w.providers = allocator("cilium-bgp")
	w.says(show(w.plan()), "error addon-role", "--remove metallb")
	shown, writes := w.apply("metallb")
	w.says(shown, "addon/cilium-bgp [addon/metallb/remove]")
	w.inOrder(writes, "DELETE configmaps/lb/metallb", "PATCH configmaps/lb/cilium-bgp")
}
