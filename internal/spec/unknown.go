package spec

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type unknownName struct {
	in   reflect.Type
	name string
}

func (d *decoder) unknownField(key *yaml.Node, in reflect.Type, at field) {
	// What follows the colon is a value, and may be a password.
	name, _, glued := strings.Cut(key.Value, ":")
	a := advice{text: "put a space after the colon", relative: field(name)}
	if glued {
		name += ":..."
	} else {
		a = d.adviseOnce(in, name)
	}
	gist := fmt.Sprintf("unknown field %q", name)
	d.add(&d.errors, positionOf(key), at.key(name), gist, gist+within(at)+"; "+a.text)

	// The field that was meant isn't missing as well.
	if f := at.dot(string(a.relative)); a.relative != "" && !d.written(f) {
		d.discard(f)
	}
	if a.absolute != "" && !d.written(a.absolute) {
		d.discard(a.absolute)
	}
}

// adviseOnce spares the search when a generated file has the same mistake on every machine.
func (d *decoder) adviseOnce(in reflect.Type, name string) advice {
	id := unknownName{in, name}
	if _, ok := d.advice[id]; !ok {
		d.advice[id] = advise(in, name)
	}
	return d.advice[id]
}

func within(at field) string {
	if at == "" {
		return ""
	}
	return " in " + string(at)
}

// homes gives the paths below t at which a field of that name can stand, shortest first.
func homes(t reflect.Type, name string) []field {
	type place struct {
		t  reflect.Type
		at field
	}
	var found []field
	for queue := []place{{t, ""}}; len(queue) > 0; queue = queue[1:] {
		switch p := queue[0]; p.t.Kind() {
		case reflect.Slice:
			queue = append(queue, place{p.t.Elem(), p.at + "[]"})
		case reflect.Map:
			queue = append(queue, place{p.t.Elem(), p.at.dot("NAME")})
		case reflect.Struct:
			s := shapeOf(p.t)
			for _, n := range s.names {
				if n == name {
					found = append(found, p.at.dot(n))
				}
				queue = append(queue, place{s.fields[n].Type, p.at.dot(n)})
			}
		}
	}
	return found
}

// advice is what to say of an unknown field, and which fields the user may have meant to set.
type advice struct {
	text               string
	relative, absolute field
}

// advise explains a name that t doesn't have.
func advise(t reflect.Type, name string) advice {
	names := shapeOf(t).names
	if right, ok := nearest(name, names, 1); ok {
		return advice{text: fmt.Sprintf("did you mean %q?", right), relative: field(right)}
	}
	if below := homes(t, name); len(below) > 0 {
		return advice{text: "it belongs " + under(below), relative: below[0]}
	}
	if elsewhere := homes(reflect.TypeFor[Cluster](), name); len(elsewhere) > 0 {
		return advice{text: "it belongs " + under(elsewhere), absolute: elsewhere[0]}
	}
	for _, u := range []upstream{kubeletConfig, kubeProxyConfig} {
		if slices.Contains(shapeOf(u.t).names, name) {
			return advice{text: "it belongs under " + u.home}
		}
	}
	right, _ := meant(name, names)
	return advice{text: choose(name, names), relative: field(right)}
}

// under words where fields stand, leaving out the repeats of settings in groups and on machines.
func under(paths []field) string {
	var places []string
	for _, p := range paths {
		inner := strings.TrimPrefix(strings.TrimPrefix(string(p), "groups.NAME."), "machines[].")
		switch parent := p.parent(); {
		case parent == "":
			places = append(places, "at the top level")
		case parent == "machines[]":
			places = append(places, "on a machine")
		case parent == "groups.NAME":
			places = append(places, "in a group")
		case inner == string(p):
			places = append(places, "under "+string(parent))
		}
	}
	return either(places)
}
