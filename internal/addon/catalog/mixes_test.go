package catalog_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/addon/catalog"
	"slipway.dev/slipway/internal/addon/catalog/catalogtest"
	"slipway.dev/slipway/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func mask(s spec.Secret) ([]byte, error) { return []byte(s.String()), nil }

// show writes add-ons as YAML, with the output of Slipway's own charts.
func show(addons []addon.Addon, templates bool) string {
	var out strings.Builder
	for _, a := range addons {
		fmt.Fprintf(&out, "# %s %s in %s, stage %s, role %q, needs %v, awaits %v\n", a.Name, a.Version, a.Namespace, a.Stage, a.Role, a.Needs, a.Await)
		if a.Chart.URL != "" {
			fmt.Fprintf(&out, "# chart %s %s %s, labels %v\n", a.Chart.URL, a.Chart.Name, a.Chart.Version, a.NamespaceLabels)
		}
		parts := slices.Concat(a.Before, a.Values, a.Objects)
		if a.Embedded != nil && templates {
			for _, o := range must(addon.Template(a, "1.34.3")).Chart {
				parts = append(parts, o)
			}
		}
		for _, part := range parts {
			fmt.Fprintf(&out, "%s---\n", must(yaml.Marshal(part)))
		}
	}
	return out.String()
}

func wantedNames(m catalogtest.Mix) []string {
	var names []string
	if catalogtest.Provider(m.VIP) == "kube-vip" {
		names = append(names, "kube-vip")
	}
	if m.CNI != "flannel" || m.Distribution != "k3s" {
		names = append(names, map[string][]string{
			"flannel": {"flannel"}, "calico": {"calico-crds", "calico"}, "cilium": {"cilium"},
		}[catalogtest.Provider(m.CNI)]...)
	}
	return append(names, map[string][]string{
		"metallb": {"metallb"}, "kube-vip": {"kube-vip-cloud-provider", "kube-vip-services"}, "cilium": {"cilium-bgp"},
	}[catalogtest.Provider(m.Balancer)]...)
}

// allocators counts what would give a Service an address, from what is installed and not from roles.
func allocators(m catalogtest.Mix, addons []addon.Addon) int {
	n := 0
	if m.Balancer == "servicelb" {
		n++
	}
	for _, a := range addons {
		ownIPAM := a.Name == "cilium" && !strings.Contains(string(must(json.Marshal(a.Values))), `"enableLBIPAM":false`)
		if a.Name == "metallb" || a.Name == "kube-vip-cloud-provider" || ownIPAM && m.Balancer != "none" {
			n++
		}
	}
	return n
}

func TestEveryMix(t *testing.T) {
	valid := 0
	for _, m := range catalogtest.Mixes() {
		c, err := spec.Parse("cluster.yaml", []byte(m.File()))
		var addons []addon.Addon
		if err == nil {
			addons, err = catalog.For(catalog.Input{Cluster: c, Reveal: mask})
		}
		if want := m.Refusal(); want != "" {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%v: got %v, want an error with %q", m, err, want)
			}
			continue
		}
		if err != nil {
			t.Errorf("%v: %v", m, err)
			continue
		}
		valid++
		checkMix(t, m, addons)
	}
	t.Logf("%d of %d mixes are valid", valid, len(catalogtest.Mixes()))
}

func checkMix(t *testing.T, m catalogtest.Mix, addons []addon.Addon) {
	t.Helper()
	var names []string
	roles := map[addon.Role]int{}
	for _, a := range addons {
		for _, need := range a.Needs {
			if !slices.Contains(names, need) {
				t.Errorf("%v: %s needs %s, which is not before it", m, a.Name, need)
			}
		}
		names = append(names, a.Name)
		roles[a.Role]++

		text := string(must(json.Marshal(slices.Concat(a.Before, a.Values, a.Objects))))
		if a.Name == "metallb" || a.Name == "cilium-bgp" || a.Name == "kube-vip-services" {
			workersOnly := strings.Contains(text, `control-plane","operator":"DoesNotExist"`) || strings.Contains(text, `"nodes":"workers"`)
			if shared := m.VIP == "kube-vip/bgp" && strings.HasSuffix(m.Balancer, "/shared"); workersOnly != shared {
				t.Errorf("%v: %s keeps its sessions off the control planes: %t", m, a.Name, workersOnly)
			}
		}
		if strings.Contains(text, catalogtest.Password) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(catalogtest.Password))) {
			t.Errorf("%v: %s shows the password although it is masked", m, a.Name)
		}
	}
	if want := wantedNames(m); !slices.Equal(names, want) {
		t.Errorf("%v: got %v, want %v", m, names, want)
	}
	want, marked := 1, 1
	switch m.Balancer {
	case "none":
		want, marked = 0, 0
	case "servicelb":
		marked = 0
	}
	if got := allocators(m, addons); got != want || roles[addon.Allocator] != marked || roles[addon.CNI] > 1 {
		t.Errorf("%v: %d allocators, and the roles %v", m, got, roles)
	}
}

func TestGolden(t *testing.T) {
	for name, m := range map[string]catalogtest.Mix{
		"flannel-metallb":     {Distribution: "kubeadm", CNI: "flannel", VIP: "builtin", Balancer: "metallb", Family: "dual"},
		"calico-ebpf-frr":     {Distribution: "k3s", CNI: "calico/ebpf", VIP: "builtin", Balancer: "metallb/frr", Family: "dual"},
		"cilium-bgp":          {Distribution: "k3s", CNI: "cilium/native", VIP: "builtin", Balancer: "cilium", Family: "dual"},
		"cilium-ipv6":         {Distribution: "kubeadm", CNI: "cilium/dsr", VIP: "kube-vip", Balancer: "none", Family: "ipv6"},
		"kube-vip-one-router": {Distribution: "k3s", CNI: "flannel", VIP: "kube-vip/bgp", Balancer: "kube-vip/shared", Family: "dual"},
	} {
		t.Run(name, func(t *testing.T) {
			c := must(spec.Parse("cluster.yaml", []byte(m.File())))
			got, path := show(must(catalog.For(catalog.Input{Cluster: c, Reveal: mask})), true), "testdata/"+name+".golden"
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(string(must(os.ReadFile(path))), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestCiliumValuesFitItsSchema(t *testing.T) {
	const path = "../../../../shared/data/cilium/values.schema.json"
	if _, err := os.Stat(path); err != nil {
		t.Skip("the sample files in ../shared/data are absent")
	}
	schema := must(jsonschema.NewCompiler().Compile(path))
	check := func(values string) error {
		return schema.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(values))))
	}
	if check(`{"operator": {"replicas": "two"}}`) == nil {
		t.Fatal("the schema takes a value of the wrong type")
	}
	checked := 0
	for _, m := range catalogtest.Mixes() {
		if catalogtest.Provider(m.CNI) != "cilium" || m.VIP != "builtin" || m.Refusal() != "" {
			continue
		}
		checked++
		if err := check(string(must(json.Marshal(must(catalogtest.Load(m.File()))[0].Values[0])))); err != nil {
			t.Errorf("%v: %v", m, err)
		}
	}
	if checked == 0 {
		t.Fatal("no mix has Cilium")
	}
}
