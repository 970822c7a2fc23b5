//go:build linux

package main

import (
	_ "embed"

	"slipway.dev/slipway/e2e/labctl"
)

//go:embed kubeadm-guide.sh
var guide string

// finishLine is timed for both sides: every node, kube-proxy and CoreDNS is ready.
const finishLine = `set -e
	kubectl wait node cp1 cp2 cp3 w1 --for condition=Ready --timeout 5m
	kubectl --namespace kube-system rollout status daemonset/kube-proxy --timeout 5m
	kubectl --namespace kube-system rollout status deployment/coredns --timeout 5m`

func create(v *verdict) error {
	const rounds = 3
	var ours, theirs sample
	measure := func(s *sample, script string) error {
		return onBareHosts(1, func(l *labctl.Lab) error {
			return s.time(func() error { return l.Exec("bash", "-c", script+"\n"+finishLine).Err() })
		})
	}
	// In turn, so that a change in the machine's load falls on both.
	for range rounds {
		if err := measure(&ours, "set -e; slipway apply --yes; slipway kubeconfig >kubeconfig"); err != nil {
			return err
		}
		if err := measure(&theirs, guide); err != nil {
			return err
		}
	}
	ours.print("slipway apply", "s")
	theirs.print("plain kubeadm script", "s")
	v.atMost("the ratio", ours.median()/theirs.median(), 0.7)
	return nil
}
