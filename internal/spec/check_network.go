package spec

import (
	"fmt"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const (
	podsField     field = "network.pods"
	servicesField field = "network.services"
	managerArgs   field = "kubernetes.controllerManager.args"

	// Kubernetes' own limits.
	maxNodeBits    = 16
	maxServiceBits = 20
	// Cluster DNS takes the tenth address of the Service range.
	minServiceBits = 4
)

func checkNetwork(r *report, c *Cluster) {
	n := &c.Network
	checkRanges(r, podsField, n.Pods)
	checkRanges(r, servicesField, n.Services)
	for i, p := range n.Services {
		switch size := p.Addr().BitLen(); {
		case size-p.Bits() > maxServiceBits:
			r.reject(servicesField.index(i), "%s is larger than Kubernetes allows; use a /%d or smaller", p, size-maxServiceBits)
		case size-p.Bits() < minServiceBits:
			r.reject(servicesField.index(i), "%s is too small to hold cluster DNS at its tenth address; use a /%d or larger", p, size-minServiceBits)
		}
	}
	if r.sound(podsField, servicesField) && families(n.Pods) != families(n.Services) {
		at := servicesField
		if !r.written(at) {
			at = podsField
		}
		r.reject(at, "pods are %s and services are %s; both need the same families in the same order", families(n.Pods), families(n.Services))
		r.discard(podsField)
	}
	if r.sound(podsField) {
		checkFamilies(r, c)
		checkPodSizes(r, c)
	}
	checkOverlaps(r, c, podsField, n.Pods)
	checkOverlaps(r, c, servicesField, n.Services)
	if r.sound(podsField, servicesField) {
		for i, pods := range n.Pods {
			at := servicesField.index(i)
			if !r.written(at) {
				at = podsField.index(i)
			}
			if pods.Overlaps(n.Services[i]) {
				r.reject(at, "the pod range %s and the Service range %s overlap", pods, n.Services[i])
			}
		}
	}
}

func checkRanges(r *report, at field, ranges []netip.Prefix) {
	seen := map[string]bool{}
	for i, p := range ranges {
		switch ip := p.Addr(); {
		case !p.IsValid():
			continue
		case p != p.Masked():
			r.reject(at.index(i), "%s is an address within a range; write %s", p, p.Masked())
		case unusable(ip) != "":
			r.reject(at.index(i), "%s starts at %s; use a private range", p, unusable(ip))
		case seen[family(ip)]:
			r.reject(at.index(i), "%s is a second %s range; there is one for each family", p, family(ip))
		}
		seen[family(p.Addr())] = true
	}
}

func families(ranges []netip.Prefix) string {
	names := make([]string, len(ranges))
	for i, p := range ranges {
		names[i] = family(p.Addr())
	}
	return strings.Join(names, "+")
}

// checkFamilies reports node IPs of a family that the cluster lacks. Only the first is named when
// the ranges are the defaults, as they are then the likely mistake.
func checkFamilies(r *report, c *Cluster) {
	have := families(c.Network.Pods)
	for i := range c.Machines {
		for n, ip := range c.Machines[i].NodeIPs {
			if at := nodeIPAt(r, i, n); ip.IsValid() && !strings.Contains(have, family(ip)) && r.sound(at) {
				r.reject(at, "%s is %s, but the cluster is %s; give network.pods and network.services a range of that family, or set nodeIPs",
					ip, family(ip), have)
				if !r.written(podsField) {
					return
				}
			}
		}
	}
}

// checkOverlaps reports a range that holds a machine or the API, once however many it holds.
func checkOverlaps(r *report, c *Cluster, at field, ranges []netip.Prefix) {
	for index, p := range ranges {
		f := at.index(index)
		holds := func(ip netip.Addr, where field, what string) {
			if !p.Contains(ip) || !r.sound(f, where) {
				return
			}
			if r.written(f) {
				r.reject(f, "%s contains %s, %s; choose a range that your network doesn't use", p, ip, what)
				return
			}
			r.complain(where, "%s is inside %s, the default of %s; set that to a range that your network doesn't use", ip, p, at)
			r.discard(f)
		}
		if !r.sound(f) {
			continue
		}
		for i := range c.Machines {
			for n, ip := range c.Machines[i].NodeIPs {
				if p.Contains(ip) {
					holds(ip, nodeIPAt(r, i, n), "the node IP of "+describe(r, c, i))
				}
			}
		}
		holds(c.Endpoint.Address.ip, endpointAddress, "the API's address")
		if r.written(vipAddress) {
			holds(c.Endpoint.VIP.Address, vipAddress, "the API's address")
		}
	}
}

func checkPodSizes(r *report, c *Cluster) {
	args := c.Kubernetes.ControllerManager.Args
	if allocate, err := strconv.ParseBool(last(args["allocate-node-cidrs"])); err == nil && !allocate {
		if c.Network.CNI.Provider == CNIDirect && r.sound("network.cni") {
			r.reject(managerArgs.key("allocate-node-cidrs"), "can't be off with the direct CNI, which routes to each Node's pod range")
		}
		return
	}
	for i, p := range c.Network.Pods {
		mask, ok := nodeMask(r, args, p, len(c.Network.Pods) > 1)
		if !ok {
			continue
		}
		at, count := podsField.index(i), len(c.Machines)
		needed := bits.Len(uint(max(count, 1) - 1))
		flag := fmt.Sprintf("%s in %s", maskFlag(p), managerArgs)
		switch {
		case mask-p.Bits() > maxNodeBits:
			r.complain(at, "%s splits into more /%d ranges than Kubernetes allows; use a /%d or smaller, or set %s", p, mask, mask-maxNodeBits, flag)
		case mask-p.Bits() < needed:
			r.complain(at, "%s is too small to give a /%d to each machine, of which there are %d; use a /%d or larger, or set %s",
				p, mask, count, max(mask-needed, 1), flag)
		}
	}
}

func maskFlag(p netip.Prefix) string {
	return "node-cidr-mask-size-" + strings.ToLower(family(p.Addr()))
}

// nodeMask gives the prefix length of each machine's share of p, by kube-controller-manager's rules.
func nodeMask(r *report, args Args, p netip.Prefix, dualStack bool) (int, bool) {
	const general = "node-cidr-mask-size"
	flags := []string{general + "-ipv4", general + "-ipv6"}
	own, other := maskFlag(p), flags[1-slices.Index(flags, maskFlag(p))]
	switch {
	case !r.readable(managerArgs):
		return 0, false
	case len(args[general]) > 0 && (dualStack || len(args[own]) > 0):
		r.reject(managerArgs.key(general), "can't be used with two families or beside the flag for one; use %s", either(flags))
		return 0, false
	case len(args[other]) > 0 && !dualStack:
		r.reject(managerArgs.key(other), "is for a family that network.pods lacks; use %s", own)
		return 0, false
	case len(args[general]) > 0:
		own = general
	case len(args[own]) > 0:
	case p.Addr().Is4():
		return 24, true
	default:
		return 64, true
	}
	mask, err := parseInt(last(args[own]), 1, int64(p.Addr().BitLen()-2))
	if err != nil {
		r.reject(managerArgs.key(own), "%v", err)
	}
	return int(mask), err == nil
}

// last gives the value that counts when a flag is repeated.
func last(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}
