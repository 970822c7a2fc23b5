package spec

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

// Helm reads YAML 1.1, in which these are booleans too.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (d *decoder) values(n *yaml.Node, at field) Values {
	if !d.expect(n, yaml.MappingNode, at) {
		return nil
	}
	return d.freeFields(n, at)
}

func (d *decoder) freeFields(n *yaml.Node, at field) Values {
	out := Values{}
	for _, e := range entries(d.report, n, at) {
		out[e.key.Value] = d.free(e.value, at.key(e.key.Value))
	}
	return out
}

// free gives a chart's value with the type that Helm would find in a values file. It quotes
// nothing, as people put passwords in values.
func (d *decoder) free(n *yaml.Node, at field) json.RawMessage {
	var value any
	switch tag := n.ShortTag(); {
	case !d.enter(n, at):
	case n.Kind == yaml.MappingNode:
		value = d.freeFields(n, at)
	case n.Kind == yaml.SequenceNode:
		items := make([]json.RawMessage, len(n.Content))
		for i, item := range n.Content {
			items[i] = d.free(follow(item), at.index(i))
		}
		value = items
	case tag == "!!null" || tag == "!!bool" || tag == "!!int" || tag == "!!float":
		if n.Decode(&value) != nil {
			d.reject(at, "is not what its tag %s says; remove the tag", tag)
		}
	default:
		value = n.Value
		if truth, ok := oldBooleans[n.Value]; ok && n.Style == 0 {
			value = truth
		}
	}
	raw, err := json.Marshal(value)
	if err != nil {
		d.reject(at, "is not a finite number; put quotes around it if it is text")
		return json.RawMessage("null")
	}
	return raw
}
