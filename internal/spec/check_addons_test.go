package spec

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

const addons = "addons:\n- "

func chart(text string) string { return addons + "{name: a, chart: " + text + "}" }

var addonMistakes = []struct{ body, want string }{
	{addons + "{name: " + strings.Repeat("a", 54) + ", chart: c}", "at most 53"},
	{addons + "{name: My_App, chart: c}", "as Helm asks"},
	{addons + "{name: a, chart: c}\n- {name: a, chart: d}", "already in this list, on line 5"},
	{addons + "{name: cp1, chart: c}", "--remove takes all three"},
	{"groups: {db: {}}\n" + addons + "{name: db, chart: c}", "name of a machine or group"},
	{"network: {cni: calico}\n" + addons + "{name: calico-crds, chart: c}", "Slipway installs for a provider"},
	{pool("192.0.2.200") + "\n" + addons + "{name: metallb, chart: c}", "write values beside its provider"},
	{k3s + addons + "{name: metallb, manifests: [m]}", "beside the load balancer servicelb"},
	{pool("192.0.2.200") + "\n" + chart("'oci://r.example.com/c/purelb:1.0.0'"), "purelb would give out addresses"},
	{k3s + chart("charts/metallb-0.16.1.tgz"), "set loadBalancer to none"},
	{chart("{url: 'https://example.com', name: cilium, version: 1.20.0}"), "a second CNI beside direct"},
	{addons + "{name: a, namespace: A, chart: c}", "must be a namespace's name"},
	{addons + "{name: a}", "nothing to install"},
	{addons + "{name: a, chrt: c}", `did you mean "chart"?`},
	{addons + "{name: a, manifests: [m], values: {password: hunter2}}", "is for a chart"},
	{addons + "{name: a, chart: c, values: hunter2}", "must be a mapping"},
	{addons + "{name: a, chart: c, values: {a: !vault hunter2}}", "tags aren't supported"},
	{addons + "{name: a, chart: c, values: {a: !!int hunter2}}", "not what its tag"},
	{addons + "{name: a, chart: c, values: {a: [.inf]}}", "not a finite number"},
	{addons + "{name: a, chart: c, secretValues: {a..b: hunter2}}", "dotted path"},
	{addons + "{name: a, manifests: ['https://example.com/a.yaml']}", "needs a checksum"},
	{addons + "{name: a, manifests: [{}]}", "path of a file or folder"},
	{addons + "{name: cert-manager, chart: c}\n- {name: b, chart: c, needs: [certmanager]}", `did you mean "cert-manager"?`},
	{addons + "{name: a, chart: c, needs: [metallb]}", `no add-on is named "metallb"`},
	{addons + "{name: a, chart: c, needs: [a]}", "a needs a, so none"},
	{addons + "{name: z, chart: c, needs: [a]}\n- {name: a, chart: c, needs: [b]}\n- {name: b, chart: c, needs: [a]}", ": a needs b needs a,"},

	{chart("{name: a}"), "url: is missing"},
	{chart("'https://example.com'"), "version: is needed"},
	{chart("'oci://r.example.com:5000/a'"), "version: is needed"},
	{chart("{url: 'https://example.com', version: ^1.2.3}"), "not a range"},
	{chart("{url: 'https://example.com', version: 1.20}"), `"1.20" must be one exact version`},
	{chart("{url: 'https://example.com', name: repo/a, version: 1.2.3}"), "no repository before it"},
	{chart("{url: bitnami/nginx, version: 1.2.3}"), "is a path, which takes no name or version"},
	{chart("{url: 'https://example.com/a-1.0.0.tgz', version: 1.2.3}"), "url is one archive"},
	{chart("{url: 'oci://r.example.com/charts', name: a, version: 1.2.3}"), "end url with the chart's name"},
	{chart("{url: 'oci://r.example.com', version: 1.2.3}"), "must name the chart"},
	{chart("'oci://r.example.com/a@sha256:12'"), "whole digest"},
	{chart("'oci://r.example.com/a:latest'"), "its tag must be"},
	{chart("{url: 'oci://r.example.com/a:1.0.0', version: 1.2.3}"), "differs from the tag"},
	{chart("'oci://me:hunter2@r.example.com/a:1.0.0'"), "name in registries"},
	{"network: {cni: {provider: cilium, chart: 'https://me:hunter2@example.com'}}", "name in registries"},
}

func TestAddonDefaults(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	c := mustParse(t, file(`network: {cni: cilium}
timeouts: {addon: 3m}
addons:
- {name: metallb, chart: {url: 'https://example.com', version: v1.2.3-rc.1}, needs: [cilium, b, c]}
- {name: b, manifests: [m], needs: [c], timeout: 1m}
- {name: c, chart: 'oci://r.example.com/c`+digest+`', valuesFiles: [v.yaml]}`))
	same(t, []Addon{
		{
			Name: "metallb", Namespace: "metallb", Needs: []string{"cilium", "b", "c"}, Timeout: Duration(3 * time.Minute),
			Chart: Chart{URL: "https://example.com", Name: "metallb", Version: "v1.2.3-rc.1"},
		},
		{Name: "b", Namespace: "default", Manifests: []Download{{URL: "/site/m"}}, Needs: []string{"c"}, Timeout: Duration(time.Minute)},
		{
			Name: "c", Namespace: "c", Chart: Chart{URL: Location("oci://r.example.com/c" + digest)},
			ValuesFiles: []Path{"/site/v.yaml"}, Timeout: Duration(3 * time.Minute),
		},
	}, c.Addons)
}

// Helm reads a values file with sigs.k8s.io/yaml.
func TestValuesAreReadAsHelmDoes(t *testing.T) {
	const values = `{a: null, b: ~, c: [1, null, {d: }], e: yes, f: "yes", g: Off, h: 0644, i: 0x1f, j: 1.10, k: "1.10", l: 1e3,
  m: 2026-01-02, o: 1_000, p: !!str 5, q: True, r: {}, s: [], t: "", u: 12:30, v: &v {w: 1}, x: {<<: *v, z: n}, big: 9007199254740993}`
	var want, got any
	raw, err := yaml.YAMLToJSON([]byte(values))
	if err != nil {
		t.Fatal(err)
	}
	ours := asJSON(t, mustParse(t, file(addons+"name: a\n  chart: c\n  values: "+values)).Addons[0].Values)
	if json.Unmarshal(raw, &want) != nil || json.Unmarshal([]byte(ours), &got) != nil || !strings.Contains(ours, "9007199254740993") {
		t.Fatalf("got %s for %s", ours, raw)
	}
	same(t, want, got)
}
