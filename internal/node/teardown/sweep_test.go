//go:build linux

package teardown

import (
	"strings"
	"testing"

	"slipway.dev/slipway/internal/node/nodetest"
)

func TestSweep(t *testing.T) {
	type tree = nodetest.Tree
	const empty = nodetest.EmptyDir
	for name, tc := range map[string]struct {
		before, after tree
		// The sweep is of the data folder "data", unless volume is set.
		volume, mounts, keep, notes string
		lateDisk                    bool
	}{
		"a data folder goes whole":    {before: tree{"data/a/b": "x", "database": "x"}, after: tree{"database": "x"}},
		"none there":                  {after: tree{}},
		"links in it aren't followed": {before: tree{"data/link": "-> ../home", "home/a": "x"}, after: tree{"home/a": "x"}},
		"a mount in it": {
			before: tree{"data/pods/nfs/a": "x", "data/pods/nfs2/a": "x", "data/b": "x"}, mounts: "data/pods/nfs",
			after: tree{"data/pods/nfs/a": "x"}, notes: "data/pods/nfs, which is a mount",
		},
		"kept paths": {
			before: tree{"data/a/kept/b": "x", "data/a/kept2": "x", "data/file": "x"}, keep: "data/a/kept/ data/file data/absent/a",
			after: tree{"data/a/kept/b": "x", "data/file": "x"},
		},
		"kept whole": {before: tree{"data/a": "x"}, keep: "data", after: tree{"data/a": "x"}},
		"kept by another name": {
			before: tree{"data/pv/a": "x", "data/b": "x", "srv": "-> data/pv"}, keep: "srv",
			after: tree{"data/pv/a": "x", "srv": "-> data/pv"},
		},
		"a data folder that is a mount": {before: tree{"data/a": "x"}, mounts: "data", after: tree{"data": empty}},
		"a data folder that is a link": {
			before: tree{"data": "-> disk", "disk/a": "x", "disk/own": "-> nowhere", "disk/nfs/a": "x"}, keep: "data/own", mounts: "disk disk/nfs",
			after: tree{"data": "-> disk", "disk/own": "-> nowhere", "disk/nfs/a": "x"}, notes: "disk/nfs, which is a mount",
		},
		"a data folder that became a mount": {
			before: tree{"data/a": "x"}, mounts: "data", lateDisk: true,
			after: tree{"data/a": "x"}, notes: "data, which became a mount or a link after Slipway came",
		},
		"a data folder that became a link": {
			before: tree{"data": "-> disk", "disk/a": "x"}, lateDisk: true,
			after: tree{"data": "-> disk", "disk/a": "x"}, notes: "data, which became a mount or a link after Slipway came",
		},
		"a data folder that can't be reached": {before: tree{"data": "-> data"}, after: tree{"data": "-> data"}, notes: "data, which does not answer"},

		"a volume":                 {volume: "srv/pv/", before: tree{"srv/pv/a": "x"}, after: tree{"srv": empty}},
		"a volume that is a mount": {volume: "pv", before: tree{"pv/a": "x"}, mounts: "pv", after: tree{"pv/a": "x"}, notes: "pv, which is a mount"},
		"a volume that is a link": {
			volume: "pv", before: tree{"pv": "-> disk", "disk/a": "x"},
			after: tree{"pv": "-> disk", "disk/a": "x"}, notes: "pv, which is a link",
		},
		"a kept volume in a deleted one, behind a link": {
			volume: "srv/pv", before: tree{"srv": "-> disk", "disk/pv/a": "x", "disk/pv/kept/a": "x"}, keep: "srv/pv/kept",
			after: tree{"srv": "-> disk", "disk/pv/kept/a": "x"},
		},
		"a volume that is gone":          {volume: "pv", keep: "pv/kept", after: tree{}},
		"a volume that can't be reached": {volume: "srv/pv", before: tree{"srv": "-> srv"}, after: tree{"srv": "-> srv"}, notes: "srv, which does not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			root := nodetest.Make(t, tc.before) + "/"
			mounts := map[string]bool{}
			for path := range strings.FieldsSeq(tc.mounts) {
				mounts[root+path] = true
			}
			var keep []string
			for path := range strings.FieldsSeq(tc.keep) {
				keep = append(keep, root+path)
			}
			for range 2 {
				s := newSweeper(mounts, keep)
				if tc.volume != "" {
					nodetest.Must(t, s.sweepVolume(root+tc.volume))
				} else {
					nodetest.Must(t, s.sweepDataDir(root+"data", !tc.lateDisk))
				}
				nodetest.Equal(t, tc.after, nodetest.Read(t, strings.TrimSuffix(root, "/")))
				nodetest.Equal(t, tc.notes, strings.ReplaceAll(strings.Join(s.kept, "; "), root, ""))
			}
		})
	}
}
