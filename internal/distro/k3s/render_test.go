package k3s

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/distrotest"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

func fullCluster() *spec.Cluster { return must(spec.Load("testdata/cluster.yaml")) }

// A change to a unit, config.yaml or registries.yaml restarts k3s on every existing machine.
func TestRender(t *testing.T) {
	distrotest.Golden(t, "testdata/rendered.txtar", distrotest.Render(t, Distribution{}, fullCluster()))
}

func TestSecretsStayOut(t *testing.T) {
	c, s := fullCluster(), &survey.Survey{}
	for _, m := range c.Machines {
		s.Machines = append(s.Machines, survey.Unsurveyed(c, m))
	}
	p := must(Distribution{}.Plan(distro.Input{Cluster: c, Survey: s, Reveal: spec.Secret.Bytes}))
	for _, text := range []string{string(must(json.Marshal(p))), distrotest.Render(t, Distribution{}, c)} {
		equal(t, "names the file", strings.Contains(text, tokenFile), true)
		equal(t, "shows a secret", strings.Contains(text, "hush"), false)
	}

	r := must(newRenderer(c, spec.Secret.Bytes))
	for _, m := range s.Machines {
		out := must(r.render(m))
		for _, f := range slices.Concat(out.files, out.systemFiles, tokenFiles(m, tokens{server: "hush-server", agent: "hush-agent"})) {
			if bytes.Contains(f.Content, []byte("hush")) {
				equal(t, "the mode of "+f.Path, f.Mode.String(), "-rw-------")
			}
			equal(t, f.Path+" gives a worker the servers' token", !m.IsControlPlane() && bytes.Contains(f.Content, []byte("hush-server")), false)
		}
	}
}

// A server skips a key that it doesn't know, and an agent dies of one.
func TestConfigHasOnlyUpstreamsFlags(t *testing.T) {
	table, err := os.ReadFile("../../../../shared/data/k3s/flags.tsv")
	if err != nil {
		t.Skip("k3s's flag table is not here: ", err)
	}
	repeats := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		columns := strings.Fields(line)
		repeats[columns[1]+" "+columns[0]] = columns[3] == "yes"
	}
	clusters := []*spec.Cluster{fullCluster(), bare(t, "cp1 w1", sqlite).Cluster, bare(t, four, "network: {cni: {provider: cilium, kubeProxyReplacement: true}}").Cluster}
	var checked int
	for _, c := range clusters {
		if err := (Distribution{}).Render(c, func(name string, content []byte) error {
			var keys map[string]any
			if !strings.Contains(name, configFile) {
				return nil
			}
			if err := yaml.UnmarshalStrict(content, &keys); err != nil {
				return err
			}
			command := map[bool]string{true: "server ", false: "agent "}[strings.HasPrefix(name, "machines/cp")]
			for key, value := range keys {
				list, known := repeats[command+strings.TrimSuffix(key, "+")]
				if _, text := value.(string); !known || text == list {
					t.Errorf("%s: k3s %s takes no %s: %#v", name, command, key, value)
				}
				checked++
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, "checked many", checked > 100, true)
}

func TestConfig(t *testing.T) {
	for name, c := range map[string]struct {
		yaml        string
		networkRoot bool
		want        flags
	}{
		"defaults":       {"", false, flags{"flannel-iface": {"ens3"}, "flannel-backend": {"vxlan"}, "disable": nil, "snapshotter": nil, "cluster-init": nil, "flannel-ipv6-masq": nil}},
		"a network root": {"", true, flags{"snapshotter": {"native"}}},
		"the user's own": {"k3s: {serverArgs: {snapshotter: stargz}}", true, flags{"snapshotter": {"stargz"}}},
		"SQLite":         {sqlite, false, flags{"etcd-arg": nil}},
		"Cilium": {"network: {cni: {provider: cilium, kubeProxyReplacement: true}}", false,
			flags{"flannel-iface": nil, "flannel-backend": {"none"}, "disable-network-policy": {"true"}, "disable-kube-proxy": {"true"}}},
	} {
		f := bare(t, "cp1", c.yaml)
		f.M("cp1").Facts.NetworkRoot = c.networkRoot
		got := config(f.Cluster, f.Survey().Machines[0], registries{})
		for flag, want := range c.want {
			if diff := cmp.Diff(want, got[flag]); diff != "" {
				t.Errorf("%s: %s: %s", name, flag, diff)
			}
		}
	}
}

func TestGuardLetsNoEmptyServerStart(t *testing.T) {
	line, _, _ := strings.Cut(guard(bare(t, "cp1").Cluster), "\n")
	script := strings.Split(line, "'")[1]
	const wal, tombstone = op.K3sEtcdDir + "/member/wal", op.K3sEtcdDir + "/tombstone"
	for present, starts := range map[string]bool{"": false, op.K3sEtcdDir: false, wal: true, wal + " " + tombstone: false, permitFile: true} {
		root := t.TempDir()
		for name := range strings.FieldsSeq(present) {
			if err := os.MkdirAll(filepath.Join(root, name), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		out, err := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(script, " /", " "+root+"/")).Output()
		equal(t, "starts with "+present, err == nil, starts)
		equal(t, "says why with "+present, strings.Contains(string(out), noData), !starts)
	}
}

func TestFlagsThatNeedMoreThanConfig(t *testing.T) {
	rendered := distrotest.Render(t, Distribution{}, bare(t, "cp1", `k3s: {serverArgs: {selinux: "true", embedded-registry: "true"}}`).Cluster)
	for _, want := range []string{"restorecon " + op.K3sProgram, "mirrors:\n  '*': {}\n"} {
		equal(t, "has "+want, strings.Contains(rendered, want), true)
	}
}
