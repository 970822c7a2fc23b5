package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	proxyconfig "k8s.io/kube-proxy/config/v1alpha1"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
)

// upstream is a configuration of which the file may give a Fragment.
type upstream struct {
	t    reflect.Type
	home string
	// owned gives, for each field that the user can't set, the reason or the field to use.
	owned map[string]string
}

var (
	kubeletConfig = upstream{reflect.TypeFor[kubeletconfig.KubeletConfiguration](), "kubelet.config", map[string]string{
		"apiVersion":               "leave it out",
		"kind":                     "leave it out",
		"clusterDomain":            "use network.domain",
		"staticPodPath":            "put your own static pods in /etc/kubernetes/manifests with host.files",
		"cgroupDriver":             "it is always systemd, as containerd's is",
		"containerRuntimeEndpoint": "it is always containerd's socket",
		"providerID":               "it follows from the names of the cluster and the machine",
		"registerWithTaints":       "use taints",
	}}
	kubeProxyConfig = upstream{reflect.TypeFor[proxyconfig.KubeProxyConfiguration](), "kubernetes.kubeProxy.config", map[string]string{
		"apiVersion":  "leave it out",
		"kind":        "leave it out",
		"mode":        "use kubernetes.kubeProxy.mode",
		"clusterCIDR": "use network.pods",
	}}
	anyType = reflect.TypeFor[any]()
)

const ownedBySlipway = "is set by Slipway; %s"

func (d *decoder) fragment(n *yaml.Node, at field) Fragment {
	u := kubeletConfig
	if at == field(kubeProxyConfig.home) {
		u = kubeProxyConfig
	}
	out := Fragment{}
	for name, value := range d.upstreamFields(n, u.t, u.owned, at) {
		raw, err := json.Marshal(value)
		if err != nil {
			d.reject(at.key(name), "%v", err)
		}
		out[name] = raw
	}
	return out
}

// upstreamValue turns n into what JSON needs for a field of type t, so that `cpu: 1` becomes the
// string that the kubelet wants.
func (d *decoder) upstreamValue(n *yaml.Node, t reflect.Type, at field) any {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if !d.enter(n, at) {
		return nil
	}
	if custom, ok := reflect.New(t).Interface().(json.Unmarshaler); ok {
		value := d.upstreamValue(n, anyType, at)
		raw, err := json.Marshal(value)
		if err = errors.Join(err, custom.UnmarshalJSON(raw)); err != nil && strings.HasSuffix(t.Name(), "Duration") {
			d.reject(at, "must be a length of time with a unit, such as 30s")
		} else if err != nil {
			d.reject(at, "%s", strings.ReplaceAll(err.Error(), "\n", "; "))
		}
		return value
	}
	switch free := t == anyType; {
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map || free && n.Kind == yaml.MappingNode:
		return d.upstreamFields(n, t, nil, at)
	case t.Kind() == reflect.Slice || free && n.Kind == yaml.SequenceNode:
		items := []any{}
		if d.expect(n, yaml.SequenceNode, at) {
			for _, item := range n.Content {
				if item = follow(item); !isNull(item) {
					items = append(items, d.upstreamValue(item, elementOf(t), at.index(len(items))))
				}
			}
		}
		return items
	case !d.expect(n, yaml.ScalarNode, at):
		return nil
	}
	value, err := upstreamScalar(n, t)
	if err != nil {
		d.reject(at, "%v", err)
	}
	return value
}

func elementOf(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Map || t.Kind() == reflect.Slice {
		return t.Elem()
	}
	return anyType
}

func (d *decoder) upstreamFields(n *yaml.Node, t reflect.Type, owned map[string]string, at field) map[string]any {
	if !d.expect(n, yaml.MappingNode, at) {
		return nil
	}
	out := map[string]any{}
	for _, e := range entries(d.report, n, at) {
		if isNull(e.value) {
			continue
		}
		name, f, inner := e.key.Value, at.key(e.key.Value), elementOf(t)
		d.positions[f] = positionOf(e.key)
		if instead, ok := owned[name]; ok {
			d.reject(f, ownedBySlipway, instead)
			continue
		}
		if t.Kind() == reflect.Struct {
			s := shapeOf(t)
			if known, ok := s.fields[name]; ok {
				inner = known.Type
			} else if right, ok := nearest(name, s.names, min(len(name)/4, 2)); ok {
				gist := fmt.Sprintf("unknown field %q", name)
				d.add(&d.errors, positionOf(e.key), f, gist, fmt.Sprintf("%s%s; did you mean %q?", gist, within(at), right))
				continue
			} else {
				d.warn(f, "is not a field of %s that Slipway knows; it is passed on unchecked", t.Name())
			}
		}
		out[name] = d.upstreamValue(e.value, inner, f)
	}
	return out
}

func upstreamScalar(n *yaml.Node, t reflect.Type) (any, error) {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return parseBool(n.Value)
	case zero.CanInt():
		most := int64(math.MaxInt64) >> (64 - t.Bits())
		return parseInt(n.Value, -most-1, most)
	case zero.CanUint():
		return parseInt(n.Value, 0, int64(math.MaxInt64)>>max(63-t.Bits(), 0))
	case zero.CanFloat():
		f, err := strconv.ParseFloat(n.Value, 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return nil, fmt.Errorf("%q must be a number", n.Value)
		}
		return f, nil
	case t == anyType && n.Tag == "!!bool":
		return parseBool(n.Value)
	case t == anyType && (n.Tag == "!!int" || n.Tag == "!!float") && json.Valid([]byte(n.Value)):
		return json.RawMessage(n.Value), nil
	}
	return n.Value, nil
}

// mergeJSON lays over on base: mappings merge key by key, and anything else replaces.
func mergeJSON(base, over json.RawMessage) json.RawMessage {
	var a, b Fragment
	if json.Unmarshal(base, &a) != nil || json.Unmarshal(over, &b) != nil {
		return over
	}
	merged, err := json.Marshal(mergeFragments(a, b))
	if err != nil || len(a)+len(b) == 0 {
		return over
	}
	return merged
}

func mergeFragments(base, over Fragment) Fragment {
	out := mergeMaps(base, over)
	for name, value := range over {
		if inherited, ok := base[name]; ok {
			out[name] = mergeJSON(inherited, value)
		}
	}
	return out
}
