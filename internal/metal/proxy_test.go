package metal

import (
	"strings"
	"testing"

	"slipway.dev/slipway/internal/metal/seed"
	"slipway.dev/slipway/internal/spec"
)

func TestInstallsFallBackToTheClustersProxy(t *testing.T) {
	c := example(t).Cluster
	c.Proxy = spec.Proxy{HTTP: spec.Literal("http://all.example.com:3128"), NoProxy: []string{".inside.example.com"}}
	p := offline(c)
	p.Reveal = spec.Secret.Bytes
	for _, own := range []spec.Proxy{{}, {HTTP: spec.Literal("http://own.example.com:3128")}} {
		m := p.Machines[0]
		m.Install.Proxy = own
		files, err := seed.Files(p.seedInput(m))
		if err != nil {
			t.Fatal(err)
		}
		var all strings.Builder
		for _, f := range files {
			all.Write(f.Content)
		}
		for text, want := range map[string]bool{
			"https_proxy=http://all.example.com:3128": own.IsZero(), ",.inside.example.com,": own.IsZero(),
			"https_proxy=http://own.example.com:3128": !own.IsZero(), "," + c.Boot.Address.String() + ",": true, ",10.96.0.0/12": true,
		} {
			if strings.Contains(all.String(), text) != want {
				t.Errorf("with a proxy of its own (%t), want %q: %t", !own.IsZero(), text, want)
			}
		}
	}
}
