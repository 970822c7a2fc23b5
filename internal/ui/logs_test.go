package ui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestALogIsBounded(t *testing.T) {
	path, half := filepath.Join(t.TempDir(), "w1.log"), strings.Repeat("x", maxLog/2+1)
	for _, text := range []string{half, half, half, half, "last"} {
		if err := appendFile(path, text); err != nil {
			t.Fatal(err)
		}
	}
	now, _ := os.ReadFile(path)
	older, _ := os.ReadFile(path + ".1")
	if all, _ := filepath.Glob(path + "*"); string(now) != "last" || len(older) != 2*len(half) || len(all) != 2 {
		t.Errorf("%d and %d bytes, in %v", len(now), len(older), all)
	}
}
