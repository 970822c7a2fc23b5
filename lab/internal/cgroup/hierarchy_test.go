package cgroup

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/moby/sys/mountinfo"
)

func TestLocate(t *testing.T) {
	for _, test := range []struct {
		name, membership string
		mounts           []*mountinfo.Info
		want             Hierarchies
		freezer          string
	}{{
		name:       "hybrid",
		membership: "4:pids:/\n3:cpu,cpuacct:/user.slice\n2:freezer:/docker/1/job\n0::/session.scope\n",
		mounts: []*mountinfo.Info{
			{Mountpoint: Root, Root: "/", FSType: "tmpfs"},
			{Mountpoint: Root + "/cpuset", Root: "/", FSType: "cgroup", VFSOptions: "rw,cpuset"},
			{Mountpoint: Root + "/cpu,cpuacct", Root: "/", FSType: "cgroup", VFSOptions: "rw,cpu,cpuacct"},
			{Mountpoint: Root + "/freezer", Root: "/docker/1", FSType: "cgroup", VFSOptions: "rw,freezer"},
			{Mountpoint: Root + "/unified", Root: "/", FSType: "cgroup2"},
		},
		want: Hierarchies{
			{Root + "/cpu,cpuacct", []string{"cpu", "cpuacct"}, Root + "/cpu,cpuacct/user.slice"},
			{Root + "/freezer", []string{"freezer"}, Root + "/freezer/job"},
			{Root + "/unified", nil, Root + "/unified/session.scope"},
		},
		freezer: Root + "/freezer",
	}, {
		name:       "pure v2 uses the root",
		membership: "0::/user.slice/session-1.scope\n",
		mounts:     []*mountinfo.Info{{Mountpoint: Root, Root: "/", FSType: "cgroup2"}},
		want:       Hierarchies{{Root, nil, Root}},
		freezer:    Root,
	}} {
		t.Run(test.name, func(t *testing.T) {
			got := locate(test.membership, test.mounts)
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
			if h, err := got.freezer(); h.Mountpoint != test.freezer {
				t.Errorf("the freezer is %q, %v; want %q", h.Mountpoint, err, test.freezer)
			}
		})
	}
}
