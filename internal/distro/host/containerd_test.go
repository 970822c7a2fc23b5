package host

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"

	"slipway.dev/slipway/internal/spec"
)

func TestContainerdConfigIsMergedKeyByKey(t *testing.T) {
	var m spec.Machine
	m.Containerd.Config = `root = "/data"
[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "own"
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
BinaryName = "crun"`
	const merged = `version = 3
root = "/data"
[plugins."io.containerd.cri.v1.images"]
pinned_images.sandbox = "own"
registry.config_path = "/etc/containerd/certs.d"
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {BinaryName = "crun", SystemdCgroup = true}`
	s := Setup{Versions: Versions{PauseImage: "pause"}}
	if err := s.renderContainerd(m, spec.Secret.Bytes); err != nil {
		t.Fatal(err)
	}
	parse := func(text []byte) (tree map[string]any) {
		if err := toml.Unmarshal(text, &tree); err != nil {
			t.Fatal(err)
		}
		return tree
	}
	if diff := cmp.Diff(parse([]byte(merged)), parse(s.Containerd[0].Content)); diff != "" {
		t.Error(diff)
	}
}

func TestContainerdLoginsAreSecrets(t *testing.T) {
	var m spec.Machine
	m.Containerd.Config = `plugins."io.containerd.cri.v1.images".registry.configs."r.example".auth = {username = "u", password = "hunter2"}`
	hide := func(spec.Secret) ([]byte, error) { return []byte("hidden"), nil }
	for want, reveal := range map[bool]Reveal{true: spec.Secret.Bytes, false: hide} {
		var s Setup
		if err := s.renderContainerd(m, reveal); err != nil {
			t.Fatal(err)
		}
		if file := s.Containerd[0]; strings.Contains(string(file.Content), "hunter2") != want || file.Mode != 0o600 {
			t.Errorf("want the password shown: %t; got mode %v and:\n%s", want, file.Mode, file.Content)
		}
	}
}
