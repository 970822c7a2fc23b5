package kubeadm

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fullCluster() *spec.Cluster { return must(spec.Load("testdata/cluster.yaml")) }

func renderAll(t *testing.T) string {
	t.Helper()
	var archive txtar.Archive
	if err := Render(fullCluster(), func(name string, content []byte) error {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: content})
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return string(txtar.Format(&archive))
}

// A change to a unit, config.toml or node.json restarts that unit on every existing machine.
func TestRender(t *testing.T) {
	const golden = "testdata/rendered.txtar"
	got := renderAll(t)
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(must(os.ReadFile(golden))), got); diff != "" {
		t.Errorf("if this is meant, run with -update:\n%s", diff)
	}
}

func TestSecretsStayOut(t *testing.T) {
	c, s := fullCluster(), &survey.Survey{}
	for _, m := range c.Machines {
		s.Machines = append(s.Machines, unsurveyed(c, m))
	}
	in := Input{Cluster: c, Survey: s, Reveal: spec.Secret.Bytes, Addons: &fakeAddons{}}
	founding := must(Plan(in))
	s.Machines[0].Facts.Member.Joined = true
	s.Machines[0].Facts.Member.Settings = allSettings(c, s.Machines[0], nil)
	c.Kubernetes.APIServer.Args["audit-log-path"] = []string{"/hush"}
	plans := string(must(json.Marshal([]*plan.Plan{founding, must(Plan(in))})))

	for _, text := range []string{plans, renderAll(t)} {
		equal(t, "names the file", strings.Contains(text, "/etc/token"), true)
		equal(t, "shows a secret", strings.Contains(text, "hush") || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte("robot:hush-pull"))) || strings.Contains(text, "PRIVATE KEY"), false)
	}
	equal(t, "names the changed setting", strings.Contains(plans, "kubernetes.apiServer.args"), true)
}
