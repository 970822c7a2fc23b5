package spec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestMergeKeys(t *testing.T) {
	c := mustParse(t, file(`
x-a: &a {user: a, port: 1}
x-b: &b {<<: *a, user: b}
x-c: &c {user: c, port: 3, jump: c, key: c}
ssh: {key: null, <<: [*b, *c]}`))
	same(t, SSH{User: "b", Port: 1, Jump: "c"}, c.SSH)
}

func TestUnreadableFiles(t *testing.T) {
	bomb := "x-0: &a0 [a]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("x-%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	var labels strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&labels, "l%d: a, ", i)
	}
	for want, text := range map[string]string{
		"Markdown fence": "```yaml\n" + file("") + "```\n",
		":2: not valid YAML: this line has a no-break": strings.Replace(file(""), "kind: ", "kind:\u00a0", 1),
		"is empty":              "# nothing\n---\n",
		"not a cluster file":    "[masters]\n",
		":8:1: a second YAML":   file("") + "---\nname: b\n",
		"limit of 32 MiB":       strings.Repeat(" ", MaxBytes+1),
		"aliases expanded":      file(bomb),
		"more than the limit":   "[" + strings.Repeat("a,", MaxValues+1) + "]",
		"settings in all":       fleet(1000) + "labels: {" + labels.String() + "}",
		"64 levels":             strings.Repeat("[", 20_000),
		"damaged UTF-16":        "\xff\xfea\x00b",
		":1:4: a control chara": "a: \x1b",
	} {
		if problems := problemsOf(t, text); len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("got %v, want one problem with %q", problems, want)
		}
	}
}

// However a file is styled and saved, it means the same, and text comes through unchanged.
func TestSavedFormsProperty(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"0123", "yes", "null", "~", "1.30", " a ", "*a", "a: b", "a\n"}))
	files := rapid.Custom(func(t *rapid.T) [2]string {
		secret := text.Draw(t, "secret")
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(file("ssh: {password: x}")), &root); err != nil {
			t.Fatal(err)
		}
		var restyle func(n *yaml.Node)
		restyle = func(n *yaml.Node) {
			switch {
			case n.Value == "x":
				n.Value, n.Style = secret, yaml.DoubleQuotedStyle
			case n.Kind == yaml.ScalarNode:
				n.Style = rapid.SampledFrom([]yaml.Style{0, yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle}).Draw(t, "quotes")
			default:
				n.Style = rapid.SampledFrom([]yaml.Style{0, yaml.FlowStyle}).Draw(t, "braces")
			}
			for _, child := range n.Content {
				restyle(child)
			}
		}
		restyle(&root)
		out, err := yaml.Marshal(&root)
		if err != nil {
			t.Fatal(err)
		}
		saved := rapid.SampledFrom([]string{"", "---\n", "# é\n\n"}).Draw(t, "start") + string(out) +
			rapid.SampledFrom([]string{"", "---\n", "...\n", "---\n# end\n"}).Draw(t, "end")
		saved = strings.ReplaceAll(saved, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line ending"))
		if rapid.Bool().Draw(t, "mark") {
			saved = "\ufeff" + saved
		}
		if rapid.Bool().Draw(t, "UTF-16") {
			order := unicode.Endianness(rapid.Bool().Draw(t, "little"))
			if saved, err = unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(saved); err != nil {
				t.Fatal(err)
			}
		}
		return [2]string{saved, secret}
	})
	for seed := range 500 {
		example := files.Example(seed)
		want := mustParse(t, file(""))
		want.SSH.Password, want.Machines[0].SSH.Password = Literal(example[1]), Literal(example[1])
		got, err := Parse("cluster.yaml", []byte(example[0]))
		if diff := differences(want, got); diff != "" {
			t.Fatalf("seed %d, %q: %v\n%s", seed, example[0], err, diff)
		}
	}
}

// FuzzParse holds that any input gives either a complete cluster or the same well-formed problems each time.
func FuzzParse(f *testing.F) {
	paths, err := filepath.Glob("../../examples/*.yaml")
	if err != nil {
		f.Fatal(err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	for _, m := range mistakes {
		f.Add([]byte(file(m.body)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Parse("cluster.yaml", data)
		if err == nil {
			if len(c.ControlPlanes()) == 0 || c.Endpoint.Address.IsZero() || c.Kubernetes.Version.IsZero() {
				t.Fatalf("incomplete cluster: %s", asJSON(t, c))
			}
			for _, m := range c.Machines {
				if m.Name == "" || m.Role == "" || m.SSH.Host == "" {
					t.Fatalf("incomplete machine: %s", asJSON(t, m))
				}
			}
			asJSON(t, c)
			return
		}
		problems, ok := errors.AsType[Errors](err)
		if !ok || len(problems) == 0 {
			t.Fatalf("got %#v", err)
		}
		for i, p := range problems {
			if hasControl(p.String()) || strings.Contains(p.Message, "%!") && !strings.Contains(string(data), "%") || i > 0 && p.Line < problems[i-1].Line {
				t.Fatalf("malformed or out of order: %q", p)
			}
		}
		if _, again := Parse("cluster.yaml", data); fmt.Sprint(again) != err.Error() {
			t.Fatalf("two runs differ:\n%v\n%v", err, again)
		}
	})
}
