//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/addon/catalog/catalogtest"
)

const upstreamData = "../../shared/data"

// TestStrictObjects has a real API server judge every object of every valid mix of providers.
//
// Cilium's saved CRDs are of 1.18, which is older than the pinned version, so its objects must also
// fit the JSON schemas that were saved later. Neither has CiliumBGPNodeConfigOverride.
func TestStrictObjects(t *testing.T) {
	if _, err := os.Stat(upstreamData); err != nil {
		t.Skip("the CRDs in ../shared/data are absent")
	}
	api := startBareAPI(t)
	api.addCRDs("metallb/metallb.io_*.yaml", "calico/*.yaml", "cilium/crds-*/*.yaml")
	for _, name := range []string{"metallb-system", "tigera-operator"} {
		api.create(decodeObject(t, []byte(`{apiVersion: v1, kind: Namespace, metadata: {name: `+name+`}}`)))
	}

	objects, kinds := objectsOfAllMixes(t), map[string]int{}
	for _, text := range slices.Sorted(maps.Keys(objects)) {
		o := objects[text]
		if o.GetKind() == "CiliumBGPNodeConfigOverride" {
			continue
		}
		if err := api.try(o); err != nil {
			t.Errorf("%v\n%s", err, text)
		}
		if o.GetAPIVersion() == "cilium.io/v2" {
			fitsCiliumSchema(t, o.GetKind(), text)
		}
		if kinds[o.GetKind()]++; kinds[o.GetKind()] == 1 {
			wrongFieldIsRefused(t, api, o.DeepCopy())
		}
	}
	t.Logf("accepted: %v", kinds)
	for _, kind := range strings.Fields(`DaemonSet Deployment ClusterRole Role Secret IPAddressPool L2Advertisement BGPAdvertisement BGPPeer
		Installation FelixConfiguration CiliumLoadBalancerIPPool CiliumBGPClusterConfig CiliumBGPPeerConfig CiliumBGPAdvertisement`) {
		if kinds[kind] == 0 {
			t.Errorf("no mix has a %s", kind)
		}
	}
}

// wrongFieldIsRefused is the control: a schema that kept unknown fields would accept anything.
func wrongFieldIsRefused(t *testing.T, api bareAPI, o *unstructured.Unstructured) {
	parent := o.Object
	if s, ok := parent["spec"].(map[string]any); ok {
		parent = s
	}
	parent["noSuchField"] = true
	if err := api.try(o); err == nil || !strings.Contains(err.Error(), "noSuchField") {
		t.Errorf("a %s with a wrong field: %v", o.GetKind(), err)
	}
}

func fitsCiliumSchema(t *testing.T, kind, text string) {
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(upstreamData, "cilium/jsonschema", strings.ToLower(kind)+"_v2.json"))
	noError(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	noError(t, err)
	if err := schema.Validate(value); err != nil {
		t.Errorf("%v\n%s", err, text)
	}
}

// objectsOfAllMixes gives the distinct objects, by their JSON.
func objectsOfAllMixes(t *testing.T) map[string]*unstructured.Unstructured {
	objects, seen := map[string]*unstructured.Unstructured{}, map[string]bool{}
	for _, m := range catalogtest.Mixes() {
		if m.Refusal() != "" {
			continue
		}
		addons, err := catalogtest.Load(m.File())
		if err != nil {
			t.Fatalf("%v: %v", m, err)
		}
		for _, a := range addons {
			key := string(encodeJSON(t, []any{a.Name, a.Before, a.Values, a.Objects}))
			if seen[key] {
				continue
			}
			seen[key] = true
			r, err := addon.Template(a, "1.34.3")
			noError(t, err)
			for _, o := range slices.Concat(r.Before, r.Chart, r.Objects, calicoObjects(t, r.Values)) {
				objects[string(encodeJSON(t, o))] = o
			}
		}
	}
	return objects
}

// calicoObjects gives the two objects whose specs Calico's chart takes from its values.
func calicoObjects(t *testing.T, values map[string]any) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for key, kind := range map[string]string{
		"installation":              "apiVersion: operator.tigera.io/v1, kind: Installation",
		"defaultFelixConfiguration": "apiVersion: crd.projectcalico.org/v1, kind: FelixConfiguration",
	} {
		if s, ok := values[key].(map[string]any); ok {
			delete(s, "enabled")
			objects = append(objects, decodeObject(t, []byte("{"+kind+", metadata: {name: default}, spec: "+string(encodeJSON(t, s))+"}")))
		}
	}
	return objects
}

func (api bareAPI) addCRDs(patterns ...string) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(upstreamData, pattern))
		noError(api.t, err)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			noError(api.t, err)
			if strings.Contains(path, "ciliumloadbalancerippools") {
				// The pool went to v2 just after this copy was made.
				data = bytes.Replace(data, []byte("name: v2alpha1"), []byte("name: v2"), 1)
			}
			api.addCRD(decodeObject(api.t, data))
		}
	}
}

func decodeObject(t *testing.T, text []byte) *unstructured.Unstructured {
	t.Helper()
	var o unstructured.Unstructured
	noError(t, yaml.Unmarshal(text, &o))
	return &o
}

func encodeJSON(t *testing.T, v any) []byte {
	t.Helper()
	data, err := json.Marshal(v)
	noError(t, err)
	return data
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
