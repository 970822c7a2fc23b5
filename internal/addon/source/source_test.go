package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"slipway.dev/slipway/internal/spec"
)

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func yamlMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func jsonMap(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

func read(dir, name string) (string, error) {
	objects, err := ReadManifests(spec.Download{URL: spec.Location(filepath.Join(dir, name))})
	var found []string
	for _, o := range objects {
		found = append(found, fmt.Sprintf("%s:%d", o.GetName(), o.Line))
	}
	return strings.Join(found, " "), err
}

func TestManifestForms(t *testing.T) {
	two := yamlMap("a") + "---\n" + yamlMap("b")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(two)
	for text, want := range map[string]string{
		two: "a:1 b:6",
		"\ufeff" + strings.ReplaceAll(two, "\n", "\r\n"): "a:1 b:6",
		wide: "a:1 b:6",
		"---\n# nothing\n---\n" + yamlMap("a") + "...\n---\n\ufeff" + yamlMap("b") + "---": "a:4 b:10",
		jsonMap("a") + "\n" + jsonMap(`b\/c`):                                              "a:1 b/c:2",
		"[" + jsonMap("a") + "]":                                                           "a:1",
		jsonMap("a") + "\n---\n" + yamlMap("b"):                                            "a:1 b:3",
		"apiVersion: v1\nkind: List\nitems: [" + jsonMap("a") + ", " + jsonMap("b") + "]":  "a:1 b:1",
	} {
		if got, err := read(folder(t, map[string]string{"m": text}), "m"); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestManifestFolder(t *testing.T) {
	dir := folder(t, map[string]string{
		"b.YML": yamlMap("b"), "a.json": jsonMap("a"), "sub/c.yaml": yamlMap("c"), "empty.yaml": "", "README.md": "text", ".git/x.yaml": "[", "._b.yaml": "\x00",
	})
	if got, err := read(dir, ""); got != "a:1 b:1 c:1" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestManifestMistakes(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	for _, c := range []struct{ name, text, want string }{
		{"m.yaml", "", "holds no objects"},
		{"m.yaml", yamlMap("a") + yamlMap("b"), "m.yaml:5: mapping key \"apiVersion\" already defined at line 1; remove one, or put ---"},
		{"m.yaml", yamlMap("a") + "data:\n\tk: v\n", "m.yaml:6: found character that cannot start any token; indent with spaces"},
		{"m.yaml", yamlMap("a") + "---\nreplicas: 2\n", "m.yaml:6: this object has no kind"},
		{"m.yaml", "```yaml\n" + yamlMap("a") + "```\n", "m.yaml:1: this line has a Markdown fence"},
		{"m.yaml", yamlMap("a") + "data:\n\u00a0\u00a0k: v\n", "m.yaml:6: this line has a no-break space"},
		{"m.yaml", "kind: Pod\n", "m.yaml:1: this Pod needs an apiVersion"},
		{"m.yaml", "<html>", "m.yaml:1: this is not a Kubernetes object"},
		{"m.yaml", yamlMap("1"), "needs a metadata.name"},
		{"m.yaml", yamlMap("a") + "  namespace: {a: b}\n", "metadata.namespace is not text"},
		{"m.yaml", yamlMap("a") + "  labels: {debug: yes}\n", "metadata.labels.debug is not text"},
		{"m.yaml", secret + "stringData: {pin: 8675309}\n", "stringData.pin is not text"},
		{"m.yaml", secret + "stringData: {pin: *8675309}\n", "put quotes around it"},
		{"m.yaml", secret + "data: {pin: '8675309'}\n", "data.pin is not base64"},
		{"kustomization.yaml", "resources: []", "does not run Kustomize"},
		{"Chart.yaml", "name: web", "is a Helm chart"},
	} {
		_, err := read(folder(t, map[string]string{c.name: c.text}), "")
		if text := fmt.Sprint(err); !strings.Contains(text, c.want) || strings.Contains(text, "8675309") {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
	_, err := ReadManifests(spec.Download{URL: spec.Location(filepath.Join(folder(t, map[string]string{"m": yamlMap("a")}), "m")), SHA256: strings.Repeat("0", 64)})
	if !strings.Contains(fmt.Sprint(err), "SHA-256") {
		t.Errorf("with a wrong checksum: %v", err)
	}
}

func TestValuesHaveHelmsTypes(t *testing.T) {
	for text, want := range map[string]string{
		"a: yes\nb: 'yes'\nc: 0644\nd: 2024-01-02\ne: ~\n80: x": `{"80":"x","a":true,"b":"yes","c":420,"d":"2024-01-02","e":null}`,
		"a: &a {x: 1, z: 1}\nb: {<<: *a, z: 2}\n---\na: {x: 3}": `{"a":{"x":3,"z":1},"b":{"x":1,"z":2}}`,
		"# nothing": `{}`,
		"\n- a":     "v:2: values must be a mapping",
	} {
		values, err := ReadValues(filepath.Join(folder(t, map[string]string{"v": text}), "v"))
		if got, _ := json.Marshal(values); string(got) != want && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestChartMistakes(t *testing.T) {
	const head = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
	for want, files := range map[string]map[string]string{
		"Chart.yaml file is missing":          {"values.yaml": ""},
		"/values.yaml:2: ":                    {"Chart.yaml": head, "values.yaml": "a: 1\n\tb: 2\n"},
		"library chart":                       {"Chart.yaml": head + "type: library\n"},
		"its dependency db is not in charts/": {"Chart.yaml": head + "dependencies: [{name: db, version: 1.0.0}]\n"},
	} {
		if _, err := ReadChart(folder(t, files)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
