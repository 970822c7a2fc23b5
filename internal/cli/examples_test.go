package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"slipway.dev/slipway/internal/cluster"
	"slipway.dev/slipway/internal/ui"
)

func TestExamplesAreValid(t *testing.T) {
	files, _ := filepath.Glob("../../examples/*.yaml")
	if len(files) == 0 {
		t.Fatal("there are no examples")
	}
	for _, file := range files {
		var out bytes.Buffer
		root := newRoot(&cluster.Env{Terminal: ui.NewTerminal(os.Stdin, os.Stderr), Out: &out, Progress: &out})
		root.SetArgs([]string{"validate", "-f", file})
		if err := root.ExecuteContext(t.Context()); err != nil {
			t.Errorf("%s: %v\n%s", file, err, &out)
		}
	}
}
