package kube

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
)

// Node is where a Node and its pods are.
type Node struct {
	Addresses []netip.Addr
	PodRanges []netip.Prefix
}

type nodeObject struct {
	Meta `json:"metadata"`
	Spec struct {
		PodCIDRs []netip.Prefix `json:"podCIDRs"`
	} `json:"spec"`
	Status struct {
		Addresses []struct{ Type, Address string } `json:"addresses"`
	} `json:"status"`
}

func (o nodeObject) node() Node {
	n := Node{PodRanges: o.Spec.PodCIDRs}
	for _, a := range o.Status.Addresses {
		if ip, err := netip.ParseAddr(a.Address); err == nil && a.Type == "InternalIP" {
			n.Addresses = append(n.Addresses, ip)
		}
	}
	return n
}

// WatchNodes calls changed with all Nodes by name, at once and whenever their addresses change. It
// returns nil when the server ends the watch, as it does every half hour or so.
func (c *Client) WatchNodes(ctx context.Context, changed func(map[string]Node)) error {
	var list struct {
		Meta  `json:"metadata"`
		Items []nodeObject `json:"items"`
	}
	if err := c.do(ctx, http.MethodGet, "/api/v1/nodes", nil, func(d *json.Decoder) error { return d.Decode(&list) }); err != nil {
		return err
	}
	nodes := map[string]Node{}
	for _, o := range list.Items {
		nodes[o.Name] = o.node()
	}
	changed(maps.Clone(nodes))

	path := "/api/v1/nodes?watch=true&resourceVersion=" + url.QueryEscape(list.ResourceVersion)
	return c.do(ctx, http.MethodGet, path, nil, func(events *json.Decoder) error {
		for {
			switch differs, err := applyEvent(events, nodes); {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			case differs:
				changed(maps.Clone(nodes))
			}
		}
	})
}

func applyEvent(events *json.Decoder, nodes map[string]Node) (differs bool, err error) {
	var event struct {
		Type   string          `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := events.Decode(&event); err != nil {
		return false, err
	}
	if event.Type == "ERROR" {
		var status Status
		return false, errors.Join(json.Unmarshal(event.Object, &status), &status)
	}
	var o nodeObject
	if err := json.Unmarshal(event.Object, &o); err != nil {
		return false, err
	}
	if event.Type == "DELETED" {
		delete(nodes, o.Name)
		return true, nil
	}
	was, now := nodes[o.Name], o.node()
	nodes[o.Name] = now
	return !slices.Equal(was.Addresses, now.Addresses) || !slices.Equal(was.PodRanges, now.PodRanges), nil
}
