package distrotest

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Render gives all that a distribution renders, as one archive.
func Render(t *testing.T, d distro.Distribution, c *spec.Cluster) string {
	t.Helper()
	var archive txtar.Archive
	if err := d.Render(c, func(name string, content []byte) error {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: content})
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return string(txtar.Format(&archive))
}

// Golden compares got with a file, which -update rewrites.
func Golden(t *testing.T, file, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("if this is meant, run with -update:\n%s", diff)
	}
}
