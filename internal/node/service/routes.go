//go:build linux

package service

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"

	"slipway.dev/slipway/internal/node/kube"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

// mendEvery bounds the damage when a network daemon or a firewall reload flushes what we made.
const mendEvery = 10 * time.Second

func runPodNetwork(ctx context.Context, api *kube.Client, config op.Service) {
	updates := make(chan map[string]kube.Node)
	go watchNodes(ctx, api, updates)

	trouble := problem{topic: "pod network"}
	var nodes map[string]kube.Node
	for {
		select {
		case <-ctx.Done():
			return
		case nodes = <-updates:
		case <-time.After(mendEvery):
		}
		// Until the API has answered, the routes of the last run are the best there are.
		if nodes != nil {
			trouble.report(errors.Join(
				SetRoutes(podRoutes(config.Node, nodes)),
				masquerade(config.Routes.Pods),
				writeCNIConfig(nodes[config.Node].PodRanges, config.Routes.MTU),
			))
		}
	}
}

func watchNodes(ctx context.Context, api *kube.Client, updates chan<- map[string]kube.Node) {
	trouble := problem{topic: "watch Nodes"}
	for ctx.Err() == nil {
		trouble.report(api.WatchNodes(ctx, func(nodes map[string]kube.Node) {
			trouble.report(nil)
			select {
			case updates <- nodes:
			case <-ctx.Done():
			}
		}))
		time.Sleep(500 * time.Millisecond)
	}
}

// podRoutes gives the gateway to each other node's pod range.
func podRoutes(self string, nodes map[string]kube.Node) map[netip.Prefix]netip.Addr {
	routes := map[netip.Prefix]netip.Addr{}
	for name, node := range nodes {
		for _, pods := range node.PodRanges {
			for _, ip := range node.Addresses {
				if _, have := routes[pods]; !have && name != self && ip.Is4() == pods.Addr().Is4() {
					routes[pods] = ip
				}
			}
		}
	}
	return routes
}

// SetRoutes makes the kernel's pod routes the wanted ones, and touches no other route.
func SetRoutes(want map[netip.Prefix]netip.Addr) error {
	existing, err := system.Dump(func() ([]netlink.Route, error) {
		return netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Protocol: op.RouteProtocol}, netlink.RT_FILTER_PROTOCOL)
	})
	if err != nil {
		return err
	}
	right := map[netip.Prefix]bool{}
	for _, r := range existing {
		to := system.Prefix(r.Dst)
		if via, _ := netip.AddrFromSlice(r.Gw); via.Unmap() == want[to] {
			right[to] = true
		} else {
			err = errors.Join(err, netlink.RouteDel(&r))
		}
	}
	for to, via := range want {
		if right[to] {
			continue
		}
		if failure := netlink.RouteAdd(&netlink.Route{Dst: system.IPNet(to), Gw: via.AsSlice(), Protocol: op.RouteProtocol}); failure != nil {
			err = errors.Join(err, fmt.Errorf("route %s via %s: %w", to, via, failure))
		}
	}
	return err
}
