package addon

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway.dev/slipway/internal/addon/source"
	"slipway.dev/slipway/internal/spec"
)

// Set is the add-ons that a cluster file wants, with all that is on the workstation read.
type Set struct {
	cluster *spec.Cluster
	// addons has each after those that it needs.
	addons []*wanted
	hider  hider
}

// Providers lists the add-ons that the file's providers call for.
type Providers func(Reveal) ([]Addon, error)

// Load reads the local parts of all add-ons. The error for mistakes in them is a [spec.Errors].
func Load(c *spec.Cluster, providers Providers, reveal Reveal) (*Set, error) {
	s := &Set{cluster: c}
	reveal = s.hider.watch(reveal)
	all, err := providers(reveal)
	if err != nil {
		return nil, err
	}
	// A need may be a provider that the distribution has built in.
	absent := func(name string) bool {
		return !slices.ContainsFunc(all, func(a Addon) bool { return a.Name == name }) &&
			!slices.ContainsFunc(c.Addons, func(a spec.Addon) bool { return a.Name == name })
	}
	var problems spec.Errors
	for _, a := range c.Addons {
		secrets, err := secretLayers(a, reveal)
		if err != nil {
			return nil, err
		}
		values, mistakes := fileLayers(a)
		problems = append(problems, mistakes...)
		all = append(all, Addon{
			Name: a.Name, Namespace: a.Namespace, Stage: User, Needs: slices.DeleteFunc(slices.Clone(a.Needs), absent),
			Timeout: time.Duration(a.Timeout), Chart: a.Chart, Values: append(values, secrets...), Manifests: a.Manifests,
		})
	}
	if all, err = inOrder(all); err != nil {
		return nil, err
	}
	for _, a := range all {
		a.Timeout = cmp.Or(a.Timeout, time.Duration(c.Timeouts.Addon))
		w, err := load(a)
		objects, _ := w.objects()
		s.hider.learnFrom(objects)
		s.addons, problems = append(s.addons, w), append(problems, source.Problems("the add-on "+a.Name, err)...)
	}
	return s, source.OrNil(problems)
}

func (s *Set) find(name string) *wanted {
	if i := slices.IndexFunc(s.addons, func(w *wanted) bool { return w.Name == name }); i >= 0 {
		return s.addons[i]
	}
	return nil
}

func fileLayers(a spec.Addon) (layers []any, problems spec.Errors) {
	for _, path := range a.ValuesFiles {
		values, err := source.ReadValues(string(path))
		layers, problems = append(layers, values), append(problems, source.Problems(string(path), err)...)
	}
	return append(layers, a.Values), problems
}

func secretLayers(a spec.Addon, reveal Reveal) (layers []any, _ error) {
	for _, path := range slices.Sorted(maps.Keys(a.SecretValues)) {
		secret := a.SecretValues[path]
		value, err := reveal(secret)
		if err != nil {
			return nil, fmt.Errorf("the secret value %s of the add-on %s: %w", path, a.Name, err)
		}
		var layer any = secret.Trim(value)
		// A backslash keeps a dot within a key.
		for _, key := range slices.Backward(strings.Split(strings.ReplaceAll(path, `\.`, "\x00"), ".")) {
			layer = map[string]any{strings.ReplaceAll(key, "\x00", "."): layer}
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

func (s Stage) rank() int { return slices.Index([]Stage{Endpoint, Network, Provider, User}, s) }

// early means that its pods can't be expected to run when it goes in.
func (s Stage) early() bool { return s == Endpoint || s == Network }

// inOrder sorts by stage, and then by needs.
func inOrder(all []Addon) (sorted []Addon, _ error) {
	slices.SortStableFunc(all, func(a, b Addon) int { return a.Stage.rank() - b.Stage.rank() })
	placed := map[string]bool{}
	for len(all) > 0 {
		i := slices.IndexFunc(all, func(a Addon) bool {
			return a.Stage == all[0].Stage && !slices.ContainsFunc(a.Needs, func(need string) bool { return !placed[need] })
		})
		if i < 0 {
			return nil, fmt.Errorf("the add-on %s needs %s, of which one is not an add-on or can't come before it", all[0].Name, strings.Join(all[0].Needs, ", "))
		}
		if placed[all[i].Name] {
			return nil, fmt.Errorf("the add-on %s has the name of one that Slipway installs for this file; rename it", all[i].Name)
		}
		placed[all[i].Name] = true
		sorted, all = append(sorted, all[i]), slices.Delete(all, i, i+1)
	}
	return sorted, nil
}

func load(a Addon) (w *wanted, err error) {
	a.Namespace = cmp.Or(a.Namespace, "default")
	w = &wanted{Addon: a, values: map[string]any{}, manifests: make([][]source.Object, len(a.Manifests))}
	for _, layer := range a.Values {
		var values map[string]any
		data, err := json.Marshal(layer)
		if err == nil {
			err = json.Unmarshal(data, &values)
		}
		if err != nil {
			return w, fmt.Errorf("its values: %w", err)
		}
		w.values = loader.MergeMaps(w.values, values)
	}
	if w.before, err = toObjects(a.Before); err != nil {
		return w, err
	}
	if w.own, err = toObjects(a.Objects); err != nil {
		return w, err
	}

	switch {
	case a.Embedded != nil:
		w.chart, err = source.EmbeddedChart(a.Embedded)
	case source.IsLocal(a.Chart.URL):
		w.chart, err = source.ReadChart(string(a.Chart.URL))
	}
	problems := source.Problems(string(a.Chart.URL), err)
	for i, d := range a.Manifests {
		if source.IsLocal(d.URL) {
			w.manifests[i], err = source.ReadManifests(d)
			problems = append(problems, source.Problems(string(d.URL), err)...)
		}
	}
	return w, source.OrNil(append(problems, w.repeats()...))
}

func toObjects(values []any) (all []*unstructured.Unstructured, _ error) {
	for _, value := range values {
		data, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		objects, err := source.Decode(data)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	// Kubernetes's own types always marshal a status, which is not ours to set.
	for _, o := range all {
		delete(o.Object, "status")
	}
	return all, nil
}
