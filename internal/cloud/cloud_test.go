package cloud

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"slipway.dev/slipway/internal/cloud/access"
	"slipway.dev/slipway/internal/cloud/cloudtest"
	"slipway.dev/slipway/internal/cloud/whoami"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/provider"
	"slipway.dev/slipway/internal/spec"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tags(cluster, role string) map[string]string {
	return map[string]string{access.ClusterTag: cluster, access.RoleTag: role}
}

type site struct {
	cloudtest.Cloud
	t        *testing.T
	cluster  *spec.Cluster
	provider provider.Provider
}

// start adds more to the file's cloud section.
func start(t *testing.T, name spec.CloudProvider, more string) site {
	s := site{t: t, Cloud: cloudtest.Clouds[name](t, &cloudtest.World{
		VMs: []cloudtest.VM{
			{Name: "i-0a1", Address: "192.0.2.11", Public: "198.51.100.11", Tags: tags("home", "control-plane")},
			{Name: "i-0b3", Address: "192.0.2.23", Tags: tags("home", "worker"), ScaledBy: "batch"},
			{Name: "i-0c1", Address: "192.0.2.31", Tags: tags("other", "worker")},
			{Name: "i-0b2", Address: "192.0.2.22", Tags: tags("home", "worker"), Stopped: true},
			{Name: "i-0c2", Address: "192.0.2.32"},
			{Name: "i-0b1", Address: "192.0.2.21", Tags: tags("home", "worker")},
		},
		Balancers: []cloudtest.Balancer{
			{Name: "shop", Address: "192.0.2.101", Port: 80}, {Name: "theirs-1", Address: "192.0.2.102", Port: 6443, Tags: tags("other", "")},
			{Name: "api", Address: "192.0.2.100", Port: 443, Tags: tags("home", "")},
		},
	})}
	var err error
	s.cluster, err = spec.Parse("cluster.yaml", fmt.Appendf(nil, `{apiVersion: slipway.dev/v1, kind: Cluster, name: home, kubernetes: {version: 1.34.3},
		ssh: {user: admin}, groups: {gpu: {role: worker, labels: {gpu: "yes"}}}, cloud: {%s, %s}}`, s.Section, more))
	check(t, err)
	s.provider, err = New(t.Context(), s.Account(s.cluster))
	check(t, err)
	return s
}

func eachCloud(t *testing.T, more string, test func(*testing.T, site)) {
	for name := range cloudtest.Clouds {
		t.Run(string(name), func(t *testing.T) { test(t, start(t, name, more)) })
	}
}

func (s site) complete() Found {
	s.t.Helper()
	found, err := Complete(s.t.Context(), s.cluster, s.provider)
	check(s.t, err)
	return found
}

func (s site) refused(texts ...string) {
	s.t.Helper()
	found, err := Complete(s.t.Context(), s.cluster, s.provider)
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") || found.Cluster != nil {
			s.t.Errorf("got %v, want one line with %q", err, text)
		}
	}
}

func TestTagsGiveTheMachinesAndTheEndpoint(t *testing.T) {
	eachCloud(t, "", func(t *testing.T, s site) {
		s.VMs[5].Tags = map[string]string{access.ClusterTag: "home", access.GroupTag: "gpu"}
		s.Throttle = access.Tries - 1
		found := s.complete()
		c := found.Cluster
		var got []string
		for _, m := range c.Machines {
			got = append(got, fmt.Sprint(m.Name, " ", m.Role, " ", m.NodeIPs, " ", m.SSH.User, "@", m.SSH.Host, " ", m.Labels, " ", found.Down[m.Name]))
		}
		want := []string{
			"i-0a1 control-plane [192.0.2.11] admin@192.0.2.11 map[] <nil>", "i-0b1 worker [192.0.2.21] admin@192.0.2.21 map[gpu:yes] <nil>",
			"i-0b2 worker [192.0.2.22] admin@i-0b2.invalid map[] " + string(c.Cloud.Provider) + " says that it is stopped",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q\nwant %q", got, want)
		}
		if e := c.Endpoint; e.Address.String() != "192.0.2.100" || e.Port != 443 || e.VIP.Provider != spec.VIPNone {
			t.Errorf("endpoint: %+v", e)
		}
		if c.ListedAs("i-0a1") != s.ID(s.VMs[0]) || c.ScaledBy(s.ID(s.VMs[1])) != "batch" || len(found.Scaled) != 1 || found.Scaled[0].Name != "i-0b3" {
			t.Errorf("listed as %s; scaled: %v", c.ListedAs("i-0a1"), found.Scaled)
		}
		if machines, endpoint := c.Unlisted(); machines || endpoint || s.Pages == 0 || s.Throttle > 0 {
			t.Errorf("unlisted: %v, %v; %d later pages; %d throttles left", machines, endpoint, s.Pages, s.Throttle)
		}
	})
}

func TestPublicAddresses(t *testing.T) {
	eachCloud(t, "sshAddress: public", func(t *testing.T, s site) {
		found := s.complete()
		if m := found.Cluster.Machines[0]; m.SSH.Host != "198.51.100.11" || m.NodeIPs[0].String() != "192.0.2.11" {
			t.Errorf("%s is reached at %s", m.NodeIPs, m.SSH.Host)
		}
		if err := found.Down["i-0b1"]; err == nil || !strings.Contains(err.Error(), "no public address") {
			t.Errorf("one without: %v", err)
		}
	})
}

func TestAListThatMayBeShortIsNoList(t *testing.T) {
	eachCloud(t, "", func(t *testing.T, s site) {
		s.FailFrom = 2
		s.refused(" in " + string(s.cluster.Cloud.Provider))
		s.FailFrom, s.Unreachable = 0, true
		s.refused(" in " + string(s.cluster.Cloud.Provider))
		if _, err := s.provider.List(t.Context()); err == nil {
			t.Error("it lists without a part of the account")
		}
		if _, err := s.provider.Instance(t.Context(), s.ID(s.VMs[0])); err == nil || errors.Is(err, provider.ErrNotFound) {
			t.Errorf("a wrong account is taken for a missing instance: %v", err)
		}
		s.Unreachable, s.Throttle = false, 1000
		s.refused(" in " + string(s.cluster.Cloud.Provider))
		if spent := 1000 - s.Throttle; spent < access.Tries || spent > 2*access.Tries {
			t.Errorf("%d requests were throttled", spent)
		}
	})
}

func TestMissingTags(t *testing.T) {
	eachCloud(t, "", func(t *testing.T, s site) {
		worker, controlPlane := s.VMs[5].Tags, s.VMs[0].Tags
		delete(worker, access.RoleTag)
		if c := s.complete().Cluster; len(c.Machines) != 2 || !strings.Contains(fmt.Sprint(c.Warnings()), "i-0b1 has no tag slipway-role, and is left out") {
			t.Errorf("%d machines; %v", len(c.Machines), c.Warnings())
		}
		s.Change(func() { worker[access.RoleTag] = "master" })
		s.refused("i-0b1 has the tag slipway-role=master, which must be control-plane or worker")
		s.Change(func() { worker[access.RoleTag], worker[access.GroupTag] = "control-plane", "cpu" })
		s.refused("i-0b1 has the tag slipway-group=cpu, and the file has no such group")
		s.Change(func() { delete(worker, access.GroupTag) })

		s.Change(func() { s.Balancers[1].Tags[access.ClusterTag] = "home" })
		s.refused("api, theirs-1 all have the tag slipway-cluster=home")
		s.Change(func() { s.Balancers = s.Balancers[:1] })
		s.refused("no balancer has the tag slipway-cluster=home, and 2 control planes need one")
		s.Change(func() { worker[access.RoleTag] = "worker" })
		if e := s.complete().Cluster.Endpoint; e.Address.String() != "192.0.2.11" || e.Port != spec.APIPort {
			t.Errorf("one control plane and no balancer: %+v", e)
		}

		s.Change(func() { s.VMs[5].Address = s.VMs[0].Address })
		_, err := Complete(t.Context(), s.cluster, s.provider)
		if err == nil || !strings.Contains(err.Error(), "the instance i-0b1 address: 192.0.2.11 is also the node IP of i-0a1") {
			t.Errorf("two at one address: %v", err)
		}
		s.Change(func() { delete(controlPlane, access.ClusterTag) })
		s.refused("of the 3 instances with the tag slipway-cluster=home, none outside a scaling group has slipway-role=control-plane")
		s.Change(func() { s.VMs = s.VMs[:1] })
		s.refused("no instance in", "has the tag slipway-cluster=home")
	})
}

func TestExpiredLogins(t *testing.T) {
	const advice = "the login is missing, has expired or was refused; log in with"
	eachCloud(t, "", func(_ *testing.T, s site) {
		s.NoLogin = true
		s.refused(advice)

		s.NoLogin, s.Life = false, time.Second
		s.complete()
		time.Sleep(s.Life + 100*time.Millisecond)
		s.Lapse()
		s.Life = time.Hour
		s.complete() // the chain has got another

		s.Lapse()
		s.refused(advice)
	})
}

func TestAVMLearnsWhoItIs(t *testing.T) {
	eachCloud(t, "", func(t *testing.T, s site) {
		a := s.Account(s.cluster)
		for s.Self = range 2 {
			vm := s.VMs[s.Self]
			self, err := whoami.Ask(t.Context(), op.Cloud{Provider: string(a.Provider), Metadata: a.Endpoints.Metadata}, a.Transport)
			if err != nil || self.ProviderID != s.ID(vm) || self.Names[0] != vm.Name || self.Address.String() != vm.Address || self.Public != access.Address(vm.Public) {
				t.Errorf("%s: %+v, %v", vm.Name, self, err)
			}
		}
		// The provider comes from the file: another cloud's service is an error, and no reason to try that cloud.
		for other := range cloudtest.Clouds {
			if self, err := whoami.Ask(t.Context(), op.Cloud{Provider: string(other), Metadata: a.Endpoints.Metadata}, a.Transport); (err == nil) != (other == a.Provider) {
				t.Errorf("asked as %s: %+v, %v", other, self, err)
			}
		}
		s.VMs[s.Self].Name = "i-0a1\"\nb: 1"
		if self, err := whoami.Ask(t.Context(), op.Cloud{Provider: string(a.Provider), Metadata: a.Endpoints.Metadata}, a.Transport); err == nil {
			t.Errorf("a name that would break out of a file: %+v", self)
		}
	})
}

func TestOnlyTheTestsOwnServersCanBeReached(t *testing.T) {
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was reached") }))
	defer outside.Close()
	eachCloud(t, "", func(t *testing.T, s site) {
		a := s.Account(s.cluster)
		scheme, _, _ := strings.Cut(a.Endpoints.Compute, ":")
		a.Endpoints.Compute = scheme + "://" + outside.Listener.Addr().String()
		p, err := New(t.Context(), a)
		check(t, err)
		if _, err := p.List(t.Context()); err == nil || !strings.Contains(err.Error(), "not one of the test's own servers") {
			t.Errorf("List fails with %v", err)
		}
	})
}
