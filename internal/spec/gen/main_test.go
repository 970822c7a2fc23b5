package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/spec"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate("..")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is stale (%v); run go generate ./internal/spec", path, err)
		}
	}
}

func TestExampleInTheReferenceLoads(t *testing.T) {
	_, example, _ := strings.Cut(head, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if _, err := spec.Parse("cluster.yaml", []byte(example)); err != nil {
		t.Error(err)
	}
}
