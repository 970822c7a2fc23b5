package spec

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

const (
	k3s        = "kubernetes: {version: 1.34.3, distribution: k3s}\n"
	k3sWith    = k8s + "distribution: k3s\n  "
	threeCPs   = "endpoint: {address: 192.0.2.100}\nrole: control-plane\nmachines:\n- {name: a, address: a}\n- {name: b, address: b}\n- {name: c, address: c"
	serverArgs = k3s + "k3s:\n  serverArgs:\n    "
	agentArgs  = k3s + "k3s:\n  agentArgs:\n    "
)

var k3sMistakes = []struct{ body, want string }{
	{"k3s: {disable: [traefik]}", "the distribution is kubeadm"},
	{"groups: {a: {k3s: {agentArgs: {a: b}}}}", "groups.a.k3s: is for k3s"},
	{"kubernetes: {version: 1.34.3+k3s1}", "or for k3s set kubernetes.distribution"},
	{"k3s: {disable: [traefik]}\nkubernetes: {version: 1.34.3+k3s1, distribution: k3}", `did you mean "k3s"?`},
	{"kubernetes: {version: 1.34.3+rke2r1, distribution: k3s}", `such as "1.34.3+k3s1"`},
	{"kubernetes: {version: 1.34.3-k3s1, distribution: k3s}", `such as "1.34.3+k3s1"`},
	{k3s + "components: {runc: 1.3.0}", "components: is for kubeadm"},
	{k3s + "containerd: {config: 'a = 1'}", "containerd.config: is for kubeadm"},
	{k3sWith + "imageRepository: r.example.com/k8s", "a registry with no path"},
	{k3sWith + "kubeProxy: {config: {oomScoreAdj: 1}}", "takes only flags"},
	{"k3s: {datastore: sqlite}\n" + k3sWith + "etcd: {args: {a: b}}", "k3s.datastore is sqlite"},
	{k3s + threeCPs + "}\nk3s: {datastore: sqlite}", "there are 3 control planes"},
	{k3s + "k3s: {disable: [trafik]}", `did you mean "traefik"?`},
	{k3s + "k3s: {unitDir: systemd}", "absolute path of a folder"},
	{k3s + "groups: {a: {k3s: {token: hunter2}}}", "it belongs under k3s"},
	{k3s + "k3s: {token: 'K10abc::server:hunter2'}", "k3s's full form"},
	{k3s + "k3s: {agentToken: abcdef.hunter2123456789}", "a bootstrap token"},
	{k3s + "k3s: {token: hunter2, agentToken: hunter2}", "could join as a control plane"},
	{k3s + "k3s: {token: 'hunter2 '}", "white space"},
	{k3s + "k3s: {token: ''}", "can't be empty"},
	{k3s + "host: {files: [{path: /etc/rancher/k3s/config.yaml, content: a}]}", "use k3s.serverArgs"},
	{k3s + "host: {files: [{path: /etc/rancher/k3s/registries.yaml, content: a}]}", "use registries"},

	{serverArgs + "secret-encryption: true", `did you mean "secrets-encryption"?`},
	{serverArgs + "secrets_encryption: true", `did you mean "secrets-encryption"?`},
	{serverArgs + "tls-sans: a", `"tls-san"? That is set by Slipway; use kubernetes.apiServer.sans`},
	{serverArgs + "from-the-future: hunter2", "list it in unknownFlags"},
	{serverArgs + "from-the-future: a\n  unknownFlags: [--from-the-future]", "no leading dashes or value"},
	{serverArgs + "--debug: true", "without leading dashes"},
	{serverArgs + "disable-apiserver-lb: true", "agents only"},
	{agentArgs + "secrets-encryption: true", "servers only"},
	{agentArgs + "snapshotter: [a, b]", "not a list"},
	{agentArgs + "debug: hunter2", "is a switch"},
	{agentArgs + "token: hunter2", "use k3s.token"},
	{k3s + "k3s: {unknownFlags: [t], agentArgs: {t: hunter2}}", `is short for "token"`},
	{k3s + "k3s: {unknownFlags: [disable], serverArgs: {disable: traefik}}", "one allocator"},
	{serverArgs + "datastore-endpoint: hunter2", "use k3s.datastore"},
	{serverArgs + "kubelet-arg: [a=b]", "use kubelet.args"},
	{serverArgs + "etcd-s3-secret-key: hunter2", "etcd-s3-config-secret"},
	{serverArgs + "kube-proxy-arg: [proxy-mode=ipvs]", "use kubernetes.kubeProxy.mode"},
	{k3s + threeCPs + ", k3s: {serverArgs: {secrets-encryption: true}}}", "differs between a and c"},
	{serverArgs + "egress-selector-mode: pod\n" + threeCPs + ", k3s: {serverArgs: {egress-selector-mode: []}}}", "machines[2].k3s.serverArgs.egress-selector-mode: differs"},
}

func TestK3sAccepted(t *testing.T) {
	for _, body := range []string{
		k3sWith + "imageRepository: r.example.com:5000\n  kubeProxy: {mode: nftables}\n  etcd: {args: {a: b}}\n  apiServer: {sans: [a], args: {a: b}}",
		k3s + "kubelet: {args: {a: 'b c'}, config: {maxPods: 5}}",
		k3s + "k3s: {unknownFlags: [etcd-s4]}\ngroups: {a: {k3s: {serverArgs: {etcd-s4: a}}}}",
		k3s + threeCPs + ", k3s: {serverArgs: {secrets-encryption: no, node-external-ip: [a, b]}}}",
		k3s + "k3s: {token: {env: UNSET}, agentToken: a.b}",
	} {
		same(t, []Problem(nil), mustParse(t, file(body)).Warnings())
	}
}

func TestLikelyMistakesWarn(t *testing.T) {
	for body, want := range map[string]string{
		k3s + threeCPs + ", k3s: {agentArgs: {debug: true}}}":                              "has no effect, as the role is control-plane",
		k3s + "host: {files: [{path: /etc/rancher/k3s/config.yaml.d/a.yaml, content: a}]}": "unchecked",
		"network: {cni: {provider: calico, dataplane: nftables}}":                          "kube-proxy to use nftables too",
		"registries: {a.io: {insecurePlainHTTP: true, username: a, password: b}}":          "in the clear",
	} {
		if got := mustParse(t, file(body)).Warnings(); len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("for %s got %v, want %s", body, got, want)
		}
	}
}

func TestK3sInheritance(t *testing.T) {
	c := mustParse(t, file(k3s+`k3s: {serverArgs: {debug: yes, v: 1, log: a}, unknownFlags: [one]}
groups: {g: {role: control-plane, k3s: {serverArgs: {v: 2}, links: [], unitDir: /lib/systemd/system/}}}
machines:
- {name: a, group: g, address: a, k3s: {serverArgs: {log: []}, unknownFlags: [two]}}
- {name: b, role: worker, address: b}`))
	same(t, "1.34.3+k3s1 etcd", c.Kubernetes.Version.String()+" "+string(c.K3s.Datastore))
	same(t, MachineK3s{
		ServerArgs: Args{"debug": {"true"}, "v": {"2"}}, UnknownFlags: []string{"one", "two"}, UnitDir: "/lib/systemd/system", Links: []K3sLink{},
	}, c.Machines[0].K3s)
	same(t, "/etc/systemd/system", c.Machines[1].K3s.UnitDir)
	same(t, []K3sLink{LinkKubectl, LinkCrictl}, c.Machines[1].K3s.Links)
}

func TestOwnedK3sFlagsExist(t *testing.T) {
	for name := range k3sOwned {
		if _, ok := K3sFlag(name, true); !ok && !strings.HasSuffix(name, "*") {
			t.Errorf("k3s has no flag %s", name)
		}
	}
}

func TestK3sFlagsMatchUpstream(t *testing.T) {
	data, err := os.ReadFile("../../../shared/data/k3s/flags.tsv")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no ../shared/data/k3s/flags.tsv to compare with")
	} else if err != nil {
		t.Fatal(err)
	}
	want := map[bool]map[string]FlagKind{true: {"helm-controller-arg": FlagList}, false: {}}
	aliases := map[string]string{}
	var critical []string
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		row := strings.Split(line, "\t")
		name, kind := row[0], FlagScalar
		if row[2] == "bool" {
			kind = FlagBool
		} else if row[3] == "yes" {
			kind = FlagList
		}
		want[row[1] == "server"][name] = kind
		if row[4] != "" {
			aliases[row[4]] = name
		}
		if row[8] == "yes" && !strings.Contains(name, "token") {
			critical = append(critical, name)
		}
	}
	for server, flags := range want {
		got := map[string]FlagKind{}
		for _, name := range k3sFlagNames(server) {
			got[name], _ = K3sFlag(name, server)
		}
		same(t, flags, got)
	}
	slices.Sort(critical)
	same(t, critical, K3sCriticalFlags())
	same(t, aliases, k3sAliases)
}
