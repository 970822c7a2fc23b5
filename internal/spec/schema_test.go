package spec

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

func TestSchema(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	read := func(data []byte, err error) any {
		t.Helper()
		must(err)
		data, err = yaml.YAMLToJSON(data)
		must(err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		must(err)
		return value
	}
	compiler := jsonschema.NewCompiler()
	must(compiler.AddResource("cluster.json", read(Schema())))
	compiled, err := compiler.Compile("cluster.json")
	must(err)

	must(compiled.Validate(read(Template("home", "1.34.3"))))
	paths, err := filepath.Glob("../../examples/*.yaml")
	must(err)
	for _, path := range paths {
		must(compiled.Validate(read(os.ReadFile(path))))
	}
	must(compiled.Validate(read([]byte(file(`
x-a: &a {password: 123}
ssh: {<<: *a, passphrase: {file: a}}
host: {files: [{path: /a, content: "", mode: 644}, {path: /b, content: b, mode: "0644"}]}
kubelet: {args: {v: 2, a: [b, true]}}`)), nil)))

	for _, body := range []string{
		"unknown: 1",
		"network: {vlan: 4095}",
		"disk: {minSize: 500}",
		"groups: {a: {boot: {address: 192.0.2.2}}}",
		"ssh: {usr: a}",
		"ssh: {port: 0}",
		"ssh: {password: {env: A, file: b}}",
		"role: master",
		"kubernetes: {}",
		"kubernetes: {version: 1.34}",
		"network: {cni: other}",
		"network: {cni: {provider: direct, other: 1}}",
		"timeouts: {ssh: 5}",
		"loadBalancer: {provider: metallb, pools: [{addresses: [all]}]}",
		"groups: {a: {k3s: {token: a}}}",
		"taints: [a]",
		"kubelet: {args: {--v: 2}}",
		"groups: {a: {name: b}}",
		"machines: [{role: worker}]",
	} {
		if compiled.Validate(read([]byte(file(body)), nil)) == nil {
			t.Errorf("the schema accepts %s", body)
		}
		_ = problemsOf(t, file(body))
	}
}
