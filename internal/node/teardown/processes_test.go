//go:build linux

package teardown

import "testing"

func TestInCgroup(t *testing.T) {
	for procFile, want := range map[string]bool{
		"0::/kubepods.slice/kubepods-burstable.slice/cri-containerd-1f.scope":        true,
		"0::/kubepods/besteffort/pod1":                                               true,
		"0::/system.slice/containerd.service":                                        true,
		"12:cpuset:/\n4:cpu,cpuacct:/kubepods.slice/a.slice:cri-containerd:1f\n0::/": true,
		"12:cpuset:/\n1:name=systemd:/system.slice/containerd.service\n":             true,
		"0::/system.slice/ssh.service":                                               false,
		"0::/system.slice/docker-1f.scope/kubepods.slice/a.scope":                    false,
		"0::/lxc.payload.a/system.slice/containerd.service":                          false,
		"0::/../kubepods.slice/a.scope":                                              false,
		"0::/kubepods-own.slice":                                                     false,
		"0::/":                                                                       false,
		"":                                                                           false,
	} {
		if got := inCgroup(procFile, []string{"/kubepods", "/containerd.service"}); got != want {
			t.Errorf("%q: got %t", procFile, got)
		}
	}
}
