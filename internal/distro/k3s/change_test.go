package k3s

import (
	"fmt"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/distro/distrotest"
)

const next = `kubernetes: {distribution: k3s, version: "1.34.4+k3s1"}`

func TestUpgrade(t *testing.T) {
	const six = four + " w2 w3"
	f := edit(t, created(t, six), six+" cp4 w4", next, mirror, "rollout: {maxUnavailable: 2}")
	f.Hold("cp1")
	p := decide(t, f)
	equal(t, "the program", find(t, p, "w1/program").Changes[0], "stage k3s 1.34.4+k3s1")
	equal(t, "a new machine's", find(t, p, "w4/program").Changes[0], "install k3s 1.34.4+k3s1")
	equal(t, "restarts besides the upgrades", ids(p, "*/k3s"), "cp4/k3s w4/k3s")
	waits(t, p, "cp2/drain", "cp1/program cp2/program cp3/program w1/program w2/program w3/program", "*/program", "*/upgrade")
	waits(t, p, "cp2/drain", "cp1/images cp2/images cp3/images w1/images w2/images w3/images", "*/images")
	waits(t, p, "w2/drain", "cp2/upgrade cp3/upgrade cp1/upgrade", "*/upgrade")
	waits(t, p, "w3/drain", "w1/upgrade w2/upgrade", "w*/upgrade")
	for _, id := range []string{"cp4/k3s", "w4/k3s"} {
		waits(t, p, id, "cp2/upgrade cp3/upgrade cp1/upgrade", "cp*/upgrade")
	}
}

func TestATurnThatBrokeOffGoesFirst(t *testing.T) {
	for name, c := range map[string]struct{ activated, stopped bool }{
		"recorded": {}, "activated": {activated: true}, "stopped": {activated: true, stopped: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := edit(t, created(t, four), four, next)
			perform(t, f, before(t, decide(t, f), "cp1/drain"))
			begin(t, f, "cp3")
			if c.activated {
				activate(f.M("cp3"))
			}
			if c.stopped {
				stop(f, "cp3")
			}
			p := decide(t, f)
			equal(t, "outcome", outcome(p, "*/program", "*/k3s", "*/upgrade"), "cp3/upgrade cp1/upgrade cp2/upgrade w1/upgrade")
			equal(t, "it pulls", ids(p, "cp3/images") != "", !c.stopped)
			perform(t, f, p.Steps)
			equal(t, "afterwards", outcome(decide(t, f)), "")
		})
	}
}

func TestAMendedTokenLeavesTheUpgradeToItsTurn(t *testing.T) {
	f := edit(t, created(t, "cp1 w1"), "cp1 w1", next)
	delete(f.M("w1").Facts.Files, tokenFile)
	full := "K10abc::node:"
	server, agent := &link{files: map[string][]byte{
		"/var/lib/rancher/k3s/server/token": []byte(full + "a"), "/var/lib/rancher/k3s/server/agent-token": []byte(full + "b"),
	}}, &link{files: map[string][]byte{}}
	f.M("cp1").Link, f.M("w1").Link = server, agent
	equal(t, "error", runStep(t, decide(t, f), "w1/configure"), nil)
	equal(t, "the token", string(agent.files[tokenFile]), full+"b\n")
	equal(t, "it records the release", strings.Contains(fmt.Sprint(agent.done), "1.34.4"), false)
}

func TestOnly(t *testing.T) {
	for only, want := range map[string]string{"cp2": "cp2/program cp2/images cp2/drain cp2/upgrade", "w1": "error:w1:upgrade", "cp4": "error:cp4:upgrade"} {
		f := edit(t, created(t, four), four+" cp4", next)
		f.Only = map[string]bool{only: true}
		equal(t, only, outcome(decide(t, f), "*/*"), want)
	}
}

func TestMachinesThatLeftTheFile(t *testing.T) {
	f := created(t, four)
	f.Remove(t, "cp2", "cp1", "cp3", "w1")
	p := decide(t, edit(t, f, "cp2 w2"))
	equal(t, "outcome", outcome(p, "*/leave", "*/reset"), "cp1/leave cp1/reset cp3/leave cp3/reset w1/reset")
	distrotest.Waits(t, p, "w1/drain", "w2/joined", "w2/joined")
}

func TestImagesToPull(t *testing.T) {
	const list = `docker.io/rancher/klipper-helm:v1
docker.io/rancher/klipper-lb:v1
docker.io/rancher/local-path-provisioner:v1
docker.io/rancher/mirrored-coredns-coredns:v1
docker.io/rancher/mirrored-library-busybox:v1
docker.io/rancher/mirrored-library-traefik:v1
docker.io/rancher/mirrored-metrics-server:v1
docker.io/rancher/mirrored-pause:v1
`
	const none = "k3s: {disable: [coredns, traefik, local-storage, metrics-server], serverArgs: {disable-helm-controller: 'true'}}"
	for want, yaml := range map[string][]string{
		strings.Join(strings.Fields(list), " "):                               nil,
		"docker.io/rancher/klipper-lb:v1 docker.io/rancher/mirrored-pause:v1": {none},
		"images.example.com/rancher/mirrored-pause:v1": {
			none, "loadBalancer: {provider: none}", `kubernetes: {distribution: k3s, version: "1.34.3", imageRepository: images.example.com}`,
		},
	} {
		equal(t, fmt.Sprint(yaml), strings.Join(must(imagesToPull(bare(t, "cp1", yaml...).Cluster, list)), " "), want)
	}
	for _, bad := range []string{"<html>", "--creds=a:b"} {
		_, err := imagesToPull(bare(t, "cp1").Cluster, bad)
		equal(t, bad+" is refused", err != nil, true)
	}
}

func TestRenewal(t *testing.T) {
	f := created(t, four)
	waits(t, must(Distribution{}.PlanRenewal(input(f))), "w1/renew", "cp1/renew cp2/renew cp3/renew")

	stop(f, "cp2", "cp3")
	p := must(Distribution{}.PlanRenewal(input(f)))
	distrotest.CheckGraph(t, p)
	waits(t, p, "cp3/renew", "")
	waits(t, p, "w1/renew", "cp1/renew cp2/renew cp3/renew")

	f = created(t, four)
	f.Down("cp3")
	equal(t, "with a server down", outcome(must(Distribution{}.PlanRenewal(input(f)))), "error:cp1:quorum error:cp2:quorum")
	f.Only = map[string]bool{"w1": true}
	equal(t, "of an agent alone", outcome(must(Distribution{}.PlanRenewal(input(f)))), "w1/renew")
}
