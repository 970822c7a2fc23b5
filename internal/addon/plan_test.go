package addon

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

func TestOrder(t *testing.T) {
	const own = "addons: [{name: c, manifests: [c.yaml], needs: [b]}, {name: b, manifests: [b.yaml], needs: [a]}, {name: a, manifests: [a.yaml]}, {name: d, manifests: [d.yaml]}]\n"
	w := newWorld(t, own)
	for _, name := range []string{"a", "b", "c", "d"} {
		w.write(name+".yaml", configMap(name))
	}
	w.providers = []Addon{{Name: "lb", Stage: Provider}, {Name: "cni", Stage: Network}, {Name: "vip", Stage: Endpoint}}
	w.says(show(w.plan()), "addon/vip []", "addon/cni [addon/vip]", "addon/cni/ready [addon/cni nodes]", "addon/lb [addon/cni/ready addon/vip/ready nodes]",
		"addon/d [addon/cni/ready addon/lb addon/vip/ready nodes]", "addon/b [addon/a addon/cni/ready")

	w.settings, w.providers = "network: {cni: none}\n"+own, w.providers[:1]
	shown, _ := w.apply()
	w.says(shown, "addon/a []", "addon/d []")

	w.write("a.yaml", configMap("a2"))
	w.write("c.yaml", configMap("c2"))
	w.says(show(w.plan()), "addon/c [addon/a]", "!addon/b")
}

func TestRemoteChartIsFetchedFirstAndOnce(t *testing.T) {
	w := newWorld(t, "")
	chart, err := loader.Load(filepath.Join(w.dir, "web"))
	w.ok(err)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		requests.Add(1)
		http.FileServer(http.Dir(w.dir)).ServeHTTP(rw, req)
	}))
	defer server.Close()
	w.write("m.yaml", configMap("first"))
	file := func(version string) string {
		return fmt.Sprintf("addons: [{name: first, manifests: [m.yaml]}, {name: web, chart: %s/web-%s.tgz}]\n", server.URL, version)
	}

	w.settings = file("1.0.0")
	w.says(w.fails(), "failed addons/fetch web: get", "404")
	if writes := w.api.writes(); len(writes) > 0 {
		t.Errorf("before the fetch: %v", writes)
	}

	_, err = chartutil.Save(chart, w.dir)
	w.ok(err)
	requests.Store(0)
	w.apply()
	if requests.Load() != 1 {
		t.Errorf("%d downloads", requests.Load())
	}

	chart.Metadata.Version = "2.0.0"
	chart.Templates[0].Data = bytes.Replace(chart.Templates[0].Data, []byte("name: extra"), []byte("name: other"), 1)
	_, err = chartutil.Save(chart, w.dir)
	w.ok(err)
	w.settings = file("2.0.0")
	w.says(show(w.plan()), "chart web 1.0.0 → 2.0.0", "add ConfigMap other", "delete ConfigMap extra")
}

func TestBrokenChartStopsThePlan(t *testing.T) {
	w := newWorld(t, webAddon)
	w.write("web/templates/bad.yaml", "\n{{ required \"give a size\" .Values.size }}\n")
	w.says(show(w.plan()), "error addon-chart", "bad.yaml:2", "give a size")

	// What it looks up may be there by the time that it is installed.
	w.write("web/templates/bad.yaml", `{{ required "no issuer" (lookup "v1" "Secret" "web" "issuer").data }}`)
	w.says(show(w.plan()), "!error", "install add-on web")
}

func TestPlanCountsAChartsOwnCRDsAsServed(t *testing.T) {
	w := newWorld(t, webAddon)
	w.write("web/crds/widget.yaml", crd("widgets.example.com")+"spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, served: true}]}\n")
	w.write("web/templates/if.yaml", "{{ if .Capabilities.APIVersions.Has `example.com/v1/Widget` }}\n"+configMap("served")+"{{ end }}")
	w.says(show(w.plan()), "add ConfigMap served")
}

func TestNewerRecordIsRefused(t *testing.T) {
	w := newWorld(t, "")
	w.api.add("secrets/kube-system/slipway-addon-web", `{"apiVersion": "v1", "kind": "Secret", "type": %q, "data": {%q: %q}}`,
		recordType, recordKey, base64.StdEncoding.EncodeToString([]byte(`{"version": 2}`)))
	_, err := Read(t.Context(), (&survey.Machine{Link: w.api}).RESTConfig())
	w.says(fmt.Sprint(err), "newer Slipway")
}

func TestValuesAreLayered(t *testing.T) {
	w := newWorld(t, `addons:
- name: web
  chart: ./web
  valuesFiles: [one.yaml, two.yaml]
  values: {extra: null, db: {port: 3}}
  secretValues: {db.password: {file: password}, 'notes.example\.com/key': literal}
`)
	w.write("one.yaml", "db: {host: one, port: 1, user: one, password: one}\n")
	w.write("two.yaml", "db: {host: two, port: 2}\n")
	w.write("password", "from-file\n")
	set, err := w.load(spec.Secret.Bytes)
	w.ok(err)
	r, err := set.addons[0].render("1.34.3")
	w.ok(err)
	w.says(fmt.Sprint(r.Values), "map[db:map[host:two password:from-file port:3 user:one] extra:<nil> notes:map[example.com/key:literal]]")
	w.says(fmt.Sprint(maskAll(r.Chart)), "Deployment", "!ConfigMap")
}
