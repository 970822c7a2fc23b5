//go:build linux

package agent

import (
	"testing"

	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/op"
)

func TestVolumesCountsTheUnknownAsData(t *testing.T) {
	root := nodetest.Make(t, nodetest.Tree{"full/a": "", "empty": nodetest.EmptyDir, "file": "", "failing": "-> failing"})
	got, err := volumes(t.Context(), op.Volumes{Paths: []string{root + "/full", root + "/empty", root + "/file", root + "/absent", root + "/failing", "/proc"}})
	must(t, err)
	nodetest.Equal(t, []op.Volume{{Path: root + "/full", Local: true}, {Path: root + "/failing"}, {Path: "/proc"}}, got)
}

func TestPodLog(t *testing.T) {
	root := nodetest.Make(t, nodetest.Tree{"0.log": "T stderr F one\nT stderr F two words\nT stdout F three\n", "1.log": ""})
	got, err := podLog(root+"/*.log", 2)
	must(t, err)
	nodetest.Equal(t, []string{"two words", "three"}, got)
}
