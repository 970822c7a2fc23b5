package host

import (
	"strings"
	"testing"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
)

// The pause versions are pinned, as a change would restart containerd in existing clusters.
func TestEveryMinorHasVersions(t *testing.T) {
	for minor, pause := range map[int]string{33: "3.10", 34: "3.10.1", 35: "3.10.1", 36: "3.10.2", 37: "3.10.2", 99: versionTable[NewestMinor].pause} {
		var c spec.Cluster
		c.Kubernetes.Version.Minor = minor
		if v := ChooseVersions(&c, nil, nil); !strings.HasPrefix(v.Containerd, "2.") || v.Runc == "" || v.CNIPlugins == "" || v.PauseImage != "/pause:"+pause {
			t.Errorf("1.%d: got %+v", minor, v)
		}
	}
}

func TestPinsComeBeforeTheMachineAndThenTheCluster(t *testing.T) {
	var c spec.Cluster
	c.Components.Containerd = spec.Version{Major: 2, Minor: 1}
	own := map[string]op.Part{"containerd": {Version: "own"}, "runc": {Version: "own"}}
	cluster := map[string]op.Part{"runc": {Version: "cluster"}, string(artifact.CNIPlugins): {Version: "cluster"}}
	if v := ChooseVersions(&c, own, cluster); v.Containerd != "2.1.0" || v.Runc != "own" || v.CNIPlugins != "cluster" {
		t.Errorf("got %+v", v)
	}
}
