package addon

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartvalues "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"slipway.dev/slipway/internal/addon/api"
	"slipway.dev/slipway/internal/addon/source"
)

// templated is a chart's output.
type templated struct {
	chart         *chart.Chart
	crds, objects []*unstructured.Unstructured
	hooks         []*release.Hook
	// manifest and notes are as Helm stores them.
	manifest, notes string
}

// prepare gives the chart without the subcharts that its values turn off, and its crds/ folders.
func (w *wanted) prepare() (*templated, error) {
	c, err := w.chart.Load()
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(c, runtime.DeepCopyJSON(w.values)); err != nil {
		return nil, err
	}
	t := &templated{chart: c}
	for _, crd := range c.CRDObjects() {
		objects, err := parseOutput(crd.Filename, string(crd.File.Data))
		if err != nil {
			return nil, err
		}
		t.crds = append(t.crds, objects...)
	}
	return t, nil
}

// remoteRef finds a schema that Helm would complete from the network.
var remoteRef = regexp.MustCompile(`"\$ref"\s*:\s*"https?:`)

func (w *wanted) template(ctx context.Context, on target) (*templated, error) {
	t, err := w.prepare()
	if err != nil {
		return nil, err
	}
	if needs, has := t.chart.Metadata.KubeVersion, on.capabilities.KubeVersion.String(); needs != "" && !chartutil.IsCompatibleRange(needs, has) {
		return nil, fmt.Errorf("the chart is for Kubernetes %s, not %s", needs, has)
	}
	options := common.ReleaseOptions{Name: w.Name, Namespace: w.Namespace, Revision: on.revision, IsInstall: !on.upgrade, IsUpgrade: on.upgrade}
	skipSchema := on.config == nil && anyChart(t.chart, func(c *chart.Chart) bool { return remoteRef.Match(c.Schema) })
	// The crds/ folders go in first, so a preview must count their kinds as served.
	capabilities := on.capabilities.Copy()
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, servedBy(t.crds))
	values, err := chartvalues.ToRenderValuesWithSchemaValidation(t.chart, runtime.DeepCopyJSON(w.values), options, capabilities, skipSchema)
	if err != nil {
		return nil, err
	}
	var e engine.Engine
	if on.config != nil {
		e = engine.New(on.config)
	}
	files, err := e.RenderWithContext(ctx, t.chart, values)
	if err != nil {
		return nil, err
	}
	t.notes = files[path.Join(t.chart.Name(), "templates", "NOTES.txt")]
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, m := range manifests {
		objects, err := parseOutput(m.Name, m.Content)
		if err != nil {
			return nil, err
		}
		t.objects = append(t.objects, objects...)
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", m.Name, m.Content)
	}
	t.hooks, t.manifest = hooks, text.String()
	return t, w.checkOutput(t)
}

func (w *wanted) checkOutput(t *templated) error {
	others, _ := w.objects()
	after := w.refs(others)
	for _, ref := range w.refs(t.objects) {
		if ref.Name == "" {
			return fmt.Errorf("the chart makes a %s that has no metadata.name", ref.Kind)
		}
		if !ref.Is(api.Namespace, api.CRD) && slices.ContainsFunc(after, ref.Same) {
			return fmt.Errorf("the chart makes %s, which is in the add-on's manifests too; keep one", ref)
		}
	}
	return nil
}

// parseOutput reads YAML as leniently as Helm does: published charts repeat keys.
func parseOutput(file, text string) (all []*unstructured.Unstructured, _ error) {
	docs := releaseutil.SplitManifests(text)
	keys := releaseutil.BySplitManifestsOrder(slices.Collect(maps.Keys(docs)))
	sort.Sort(keys)
	for _, key := range keys {
		data, err := yaml.YAMLToJSON([]byte(docs[key] + "\n"))
		var objects []*unstructured.Unstructured
		if err == nil && !bytes.Equal(data, []byte("{}")) {
			objects, err = source.Decode(data)
		}
		if err != nil {
			return nil, fmt.Errorf("in the output of %s: %w", file, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

func anyChart(c *chart.Chart, match func(*chart.Chart) bool) bool {
	return match(c) || slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return anyChart(sub, match) })
}

var asksCluster = regexp.MustCompile(`\blookup\s|\.Capabilities\.APIVersions`)

// certain reports whether a failure to template will recur whatever is in the cluster by then.
func (w *wanted) certain(failure error) bool {
	c, err := w.chart.Load()
	if err != nil || strings.HasPrefix(failure.Error(), "parse error") {
		return true
	}
	return !anyChart(c, func(c *chart.Chart) bool {
		return remoteRef.Match(c.Schema) || slices.ContainsFunc(c.Templates, func(f *common.File) bool { return asksCluster.Match(f.Data) })
	})
}
