package addon

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

const webAddon = "addons: [{name: web, chart: ./web}]\n"

func TestInstallGoesInOrder(t *testing.T) {
	w := newWorld(t, "addons: [{name: web, chart: ./web, manifests: [more.yaml]}]\n")
	w.write("web/templates/hooks.yaml", hookJob("before", "pre-install")+hookJob("after", "post-install")+hookJob("probe", "test"))
	w.write("more.yaml", configMap("more")+"  namespace: other\n")
	shown, writes := w.apply()
	w.says(shown, "install add-on web", "chart web 1.0.0", "add Deployment web", "add ConfigMap more in other")
	w.inOrder(writes, "POST namespaces//web", "PATCH customresourcedefinitions//widgets.example.com", "PATCH jobs/web/before", "DELETE jobs/web/before",
		"PATCH customresourcedefinitions//gadgets.example.com", "PATCH secrets/web/login", "PATCH deployments/web/web", "PATCH widgets/web/main",
		"PATCH jobs/web/after", "POST namespaces//other", "PATCH configmaps/other/more")
	w.has("!jobs/")
	w.says(strings.Join(writes, "\n"), "!probe")
	w.says(w.releaseStatus("web", 1), "deployed")
	w.says(fmt.Sprint(w.api.objects["deployments/web/web"]), "meta.helm.sh/release-name:web", "managed-by:Helm")
}

func TestWithNoAddonsThereIsOneRead(t *testing.T) {
	w := newWorld(t, "")
	if p := w.plan(); len(p.Steps)+len(p.Findings) > 0 || len(w.api.requests) != 1 {
		t.Errorf("got %v and\n%s", w.api.requests, show(p))
	}
}

func TestUpgradePrunesButKeepsData(t *testing.T) {
	w := newWorld(t, "addons: [{name: web, chart: ./web, values: {old: 1}, secretValues: {password: first-secret}}]\n")
	w.apply()
	w.settings = "addons: [{name: web, chart: ./web, values: {extra: false}, secretValues: {password: second-secret}}]\n"
	w.write("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.1.0\n")
	w.write("web/crds/widget.yaml", crd("widgets.example.com")+"spec: {scope: Namespaced}\n")
	shown, _ := w.apply()
	w.says(shown, "upgrade add-on web [disrupts]", "chart web 1.0.0 → 1.1.0", "set value extra", "change value password", "unset value old",
		"change Secret login", "change CustomResourceDefinition widgets.example.com", "delete ConfigMap extra", "keep PersistentVolumeClaim data",
		"keep CustomResourceDefinition gadgets.example.com", "!Deployment", "!-secret")
	w.has("!configmaps/web/extra", "persistentvolumeclaims/web/data", "gadgets.example.com")
	w.says(fmt.Sprint(w.api.objects["customresourcedefinitions//widgets.example.com"]), "Namespaced")
	w.says(w.releaseStatus("web", 1)+" "+w.releaseStatus("web", 2), "superseded deployed")

	stored, err := base64.StdEncoding.DecodeString(w.api.objects["secrets/kube-system/slipway-addon-web"].Object["data"].(map[string]any)[recordKey].(string))
	w.ok(err)
	w.says(string(stored), `"version":1`, "!second-secret")
}

func TestChangedManifestMakesNoRevision(t *testing.T) {
	w := newWorld(t, "addons: [{name: web, chart: ./web, manifests: [more]}]\n")
	w.write("more/a.yaml", configMap("a")+"---\n"+configMap("b"))
	w.apply()
	w.write("more/a.yaml", "# Only a comment is new.\n"+configMap("a")+"---\n"+configMap("b"))
	w.says(show(w.plan()), "!add-on")
	w.write("more/a.yaml", configMap("a")+"data: {k: v}\n---\n"+configMap("c"))
	shown, _ := w.apply()
	w.says(shown, "change ConfigMap a; add ConfigMap c; delete ConfigMap b")
	w.has("!configmaps/web/b", "!web.v2")
}

func TestClusterObjectOutlivesAChangeOfNamespace(t *testing.T) {
	w := newWorld(t, "addons: [{name: rules, namespace: one, manifests: [m.yaml]}]\n")
	w.write("m.yaml", object("rbac.authorization.k8s.io/v1", "ClusterRole", "reader")+"---\n"+configMap("a"))
	w.apply()
	w.settings = strings.Replace(w.settings, "one", "two", 1)
	w.apply()
	w.has("clusterroles//reader", "configmaps/two/a", "!configmaps/one/a", "namespaces//one")
}

func TestWhatWasDeletedByHandIsPutBack(t *testing.T) {
	w := newWorld(t, webAddon)
	w.apply()
	delete(w.api.objects, "deployments/web/web")
	shown, _ := w.apply()
	w.says(shown, "repair add-on web", "put back Deployment web")
	w.has("deployments/web/web")

	maps.DeleteFunc(w.api.objects, func(key string, _ *unstructured.Unstructured) bool { return strings.Contains(key, "sh.helm") })
	shown, _ = w.apply()
	w.says(shown, "its Helm release is gone")
	w.says(w.releaseStatus("web", 1), "deployed")

	w.api.intercept = func(request string) error {
		if request == "GET deployments//" {
			return apierrors.NewServiceUnavailable("down")
		}
		return nil
	}
	w.says(show(w.plan()), "!add-on")
}

// Each run loses its link at one more write than the last, in a new cluster.
func TestAnyRunCanBeKilled(t *testing.T) {
	w := newWorld(t, "")
	w.write("web/templates/hooks.yaml", hookJob("hook", "pre-install,post-install,pre-upgrade,post-upgrade,pre-delete,post-delete"))
	w.write("m.yaml", configMap("more"))
	const install = "addons: [{name: web, chart: ./web, manifests: [m.yaml]}]\n"
	for _, c := range []struct {
		before, after string
		remove, has   []string
	}{
		{"", install, nil, []string{"deployments/web/web", "configmaps/web/more", "!jobs/"}},
		{install, "addons: [{name: web, chart: ./web, values: {extra: false}}]\n", nil, []string{"deployments/web/web", "!configmaps/", "!jobs/"}},
		{install, "", []string{"web"}, []string{"!deployments/", "!configmaps/", "!secrets/", "!jobs/", "persistentvolumeclaims/web/data"}},
	} {
		for allowed := 0; ; allowed++ {
			w.wipe()
			w.settings = c.before
			w.apply()
			w.settings = c.after
			left := allowed
			w.api.intercept = func(request string) error {
				if !strings.HasPrefix(request, "GET") {
					left--
				}
				if left < 0 {
					return op.ErrLost
				}
				return nil
			}
			if _, err := w.run(w.plan(c.remove...)); err == nil {
				break
			}
			w.api.intercept = nil
			w.apply(c.remove...)
			w.has(c.has...)
			w.says(fmt.Sprint(w.api.objects), "!status:pending")
		}
	}
}

func TestWebhookIsRetriedButAnInvalidObjectIsNot(t *testing.T) {
	w := newWorld(t, webAddon)
	tries := 0
	w.api.intercept = func(request string) error {
		if request != "PATCH widgets/web/main" {
			return nil
		}
		if tries++; tries < 4 {
			return apierrors.NewInternalError(errors.New(`failed calling webhook "w": connection refused`))
		}
		return nil
	}
	w.apply()

	w.settings = "addons: [{name: web, chart: ./web, secretValues: {password: hunter2-secret}}]\n"
	w.api.intercept = func(request string) error {
		if request == "PATCH widgets/web/main" {
			return apierrors.NewBadRequest("hunter2-secret is no size")
		}
		return nil
	}
	w.says(w.fails(), "Widget main: (secret) is no size", "!hunter2", "!waited")
	w.says(strings.Join(w.api.writes(), "\n"), "!DELETE")
	w.says(w.releaseStatus("web", 1)+" "+w.releaseStatus("web", 2), "deployed failed")
	w.api.intercept = nil
	w.apply()
	w.says(w.releaseStatus("web", 3), "deployed")
}

func TestMisspeltKindFailsAtOnce(t *testing.T) {
	w := newWorld(t, "addons: [{name: m, manifests: [m.yaml]}]\n")
	w.write("m.yaml", object("apps/v1", "Deploymnet", "web"))
	w.says(w.fails(), "no kind Deploymnet in apps/v1", "!waited")
	w.write("m.yaml", configMap("web"))
	w.apply()
}

func TestRenamedObjectReplacesItsRival(t *testing.T) {
	w := newWorld(t, "addons: [{name: m, manifests: [m.yaml]}]\n")
	w.write("m.yaml", configMap("old"))
	w.apply()
	w.write("m.yaml", configMap("new"))
	w.api.intercept = func(request string) error {
		if request == "PATCH configmaps/default/new" && w.api.objects["configmaps/default/old"] != nil {
			return apierrors.NewBadRequest(`admission webhook "w" denied the request: it overlaps with already defined CIDR`)
		}
		return nil
	}
	w.apply()
	w.has("configmaps/default/new", "!configmaps/default/old")
}

func TestInvalidObjectDoesNotReplaceItsOldSelf(t *testing.T) {
	w := newWorld(t, "addons: [{name: m, manifests: [m.yaml]}]\n")
	w.write("m.yaml", configMap("old"))
	w.apply()
	w.write("m.yaml", configMap("new"))
	w.api.intercept = func(request string) error {
		if request == "PATCH configmaps/default/new" {
			return apierrors.NewBadRequest(`failed to create typed patch object: duplicate entries for key [name="X"]`)
		}
		return nil
	}
	w.says(w.fails(), "duplicate entries")
	w.has("configmaps/default/old")
}

func TestObjectTakesWhatALaterOneGivesUp(t *testing.T) {
	w := newWorld(t, "addons: [{name: m, manifests: [m.yaml]}]\n")
	w.write("m.yaml", configMap("a")+"---\n"+configMap("b"))
	w.api.intercept = func(request string) error {
		if request == "PATCH configmaps/default/a" && w.api.objects["configmaps/default/b"] == nil {
			return apierrors.NewBadRequest(`admission webhook "w" denied the request: it overlaps with already defined CIDR`)
		}
		return nil
	}
	w.apply()
	w.has("configmaps/default/a")
}

func TestUnreadyPodDoesNotHoldUpAManifest(t *testing.T) {
	w := newWorld(t, "addons: [{name: web, chart: ./web, manifests: [m.yaml], timeout: 1s}]\n")
	w.write("m.yaml", configMap("first"))
	w.apply()
	w.api.stuck["web"] = true
	w.write("m.yaml", configMap("second"))
	w.says(w.fails(), "Deployment web")
	w.has("configmaps/web/second")
}

func TestTimeoutShowsThePods(t *testing.T) {
	w := newWorld(t, "addons: [{name: web, chart: ./web, timeout: 1s, secretValues: {password: hunter2-secret}}]\n")
	w.api.stuck["web"] = true
	w.api.add("pods/web/web-1", `{"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": {"app": "web"}}, "spec": {"nodeName": "w1"},
		"status": {"containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}}`)
	w.says(w.fails(), "waited 1s for Deployment web to be ready", "pod web-1 on w1: CrashLoopBackOff", "app: no database at (secret)")

	state, err := Read(t.Context(), (&survey.Machine{Link: w.api}).RESTConfig())
	w.ok(err)
	if got, want := state.Statuses(t.Context(), nil), []Status{{Name: "web", Version: "1.0.0", State: NotReady, Wanted: 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	clear(w.api.stuck)
	shown, writes := w.apply()
	w.says(shown, "wait for add-on web")
	if len(writes) > 0 {
		t.Errorf("waiting wrote %v", writes)
	}
}

func TestDeletedJobRunsAgainOnlyIfItHadNotCompleted(t *testing.T) {
	w := newWorld(t, "addons: [{name: m, manifests: [m.yaml], timeout: 1s}]\n")
	w.write("m.yaml", object("batch/v1", "Job", "seed"))
	w.api.stuck["seed"] = true
	w.says(w.fails(), "Job seed has not completed")
	clear(w.api.stuck)
	delete(w.api.objects, "jobs/default/seed")
	w.apply()
	w.has("jobs/default/seed")
	delete(w.api.objects, "jobs/default/seed")
	w.says(show(w.plan()), "!add-on")
}

func TestHooksOfACNIDoNotHoldUpItsNodes(t *testing.T) {
	w := newWorld(t, "timeouts: {addon: 1s}\n")
	w.write("web/templates/hooks.yaml", hookJob("before", "pre-install")+hookJob("after", "post-install"))
	w.providers = []Addon{{
		Name: "web", Namespace: "web", Stage: Network, NamespaceLabels: map[string]string{"privileged": "yes"},
		Chart: spec.Chart{URL: spec.Location(filepath.Join(w.dir, "web"))}, Objects: []any{providerObject("settings")},
	}}
	w.api.stuck = map[string]bool{"before": true, "after": true, "web": true}
	_, writes := w.apply()
	w.inOrder(writes, "PATCH jobs/web/before", "PATCH deployments/web/web", "PATCH configmaps/web/settings", "NODES", "DELETE jobs/web/before", "PATCH jobs/web/after")
	w.says(w.releaseStatus("web", 1)+fmt.Sprint(w.api.objects["namespaces//web"]), "deployed", "privileged:yes")
}

func providerObject(name string) any {
	return map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name}}
}

func TestWhatIsAnothersIsNotTaken(t *testing.T) {
	w := newWorld(t, webAddon)
	w.api.add("secrets/web/sh.helm.release.v1.web.v1", `{"apiVersion": "v1", "kind": "Secret",
		"metadata": {"labels": {"owner": "helm", "name": "web", "version": "1", "status": "deployed"}}}`)
	w.says(show(w.plan()), "error addon-foreign: the namespace web has a Helm release web that Slipway did not make")

	w.wipe()
	w.api.add("configmaps/web/extra", `{"apiVersion": "v1", "kind": "ConfigMap"}`)
	w.says(w.fails(), "ConfigMap extra exists already, and is not this chart's")
	w.has("!deployments/", "!sh.helm")

	w.wipe()
	w.write("web/templates/hook.yaml", hookJob("mine", "pre-install"))
	w.api.add("jobs/web/mine", `{"apiVersion": "batch/v1", "kind": "Job"}`)
	w.says(w.fails(), "Job mine exists already")
	w.has("jobs/web/mine")
}

func TestManifestDoesNotTakeAnotherChartsObject(t *testing.T) {
	w := newWorld(t, "addons: [{name: m, manifests: [m.yaml]}]\n")
	w.write("m.yaml", configMap("config"))
	w.api.add("configmaps/default/config", `{"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": {"labels": {"slipway.dev/addon": "cilium"}, "annotations": {"meta.helm.sh/release-name": "cilium"}}}`)
	w.says(w.fails(), "belongs to the add-on cilium")
}

func TestBundledCRDIsLeftToItsOwner(t *testing.T) {
	const patch = "PATCH customresourcedefinitions//widgets.example.com"
	w := newWorld(t, "addons: [{name: crds, manifests: [crd.yaml]}]\n")
	w.write("crd.yaml", crd("widgets.example.com"))
	w.apply()
	w.settings = "addons: [{name: crds, manifests: [crd.yaml]}, {name: web, chart: ./web}]\n"
	_, writes := w.apply()
	w.says(strings.Join(writes, "\n"), "PATCH widgets/web/main", "!"+patch)

	w.settings = "addons: [{name: web, chart: ./web, values: {extra: false}}]\n"
	_, writes = w.apply("crds")
	w.says(strings.Join(writes, "\n"), patch)
}
