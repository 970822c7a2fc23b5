package main

import (
	_ "embed"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"slipway.dev/slipway/e2e/labctl"
)

//go:embed kubeadm-guide.sh
var guide string

// finishLine is timed for both sides: every node, kube-proxy and CoreDNS is ready.
const finishLine = `set -e
	kubectl wait node cp1 cp2 cp3 w1 --for condition=Ready --timeout 5m
	kubectl --namespace kube-system rollout status daemonset/kube-proxy --timeout 5m
	kubectl --namespace kube-system rollout status deployment/coredns --timeout 5m`

func create() (bool, error) {
	const rounds = 3
	var ours, theirs sample
	measure := func(s *sample, script string) error {
		return onBareHosts(func(l *labctl.Lab) error {
			return s.time(func() error { return l.Exec("bash", "-c", script+"\n"+finishLine).Err() })
		})
	}
	// In turn, so that a change in the machine's load falls on both.
	for round := range rounds {
		if err := measure(&ours, "set -e; slipway apply --yes; slipway kubeconfig >kubeconfig"); err != nil {
			return false, err
		}
		if err := measure(&theirs, guide); err != nil {
			return false, err
		}
		log.Printf("  round %d of %d: %.1f s and %.1f s", round+1, rounds, ours[round].Seconds(), theirs[round].Seconds())
	}
	ours.print("slipway apply")
	theirs.print("plain kubeadm script")
	ratio := ours.median().Seconds() / theirs.median().Seconds()
	fmt.Printf("  ratio %.2f; the target is under 1\n", ratio)
	return ratio < 1, nil
}

func noop() (bool, error) {
	const rounds, target = 11, 2 * time.Second
	var ours, floor sample
	const logins = `for ip in 11 12 13 21; do
		ssh -F none -i id_ed25519 -o UserKnownHostsFile=known_hosts lab@10.77.0.$ip sudo true & pids="$pids $!"
	done; for pid in $pids; do wait $pid || exit; done`
	err := onCluster(func(l *labctl.Lab) error {
		for range rounds {
			err := ours.time(func() error {
				r := l.Slipway("apply", "--yes")
				if r.Code == 0 && !strings.Contains(r.Stderr, "Nothing to do") {
					return errors.New("apply had something to do:\n" + r.Stderr)
				}
				return r.Err()
			})
			if err := errors.Join(err, floor.time(func() error { return l.Exec("sh", "-c", logins).Err() })); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	ours.print("slipway apply")
	floor.print("ssh sudo true on all")
	fmt.Printf("  ratio %.2f; the target is under %s\n", ours.median().Seconds()/floor.median().Seconds(), target)
	return ours.median() < target, nil
}
