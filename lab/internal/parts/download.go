package parts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"slipway.dev/slipway/lab/internal/cache"
)

// useConda reports whether prebuilt programs come from conda-forge instead of their own projects.
func useConda() bool {
	_, err := exec.LookPath("micromamba")
	return err == nil
}

// condaInstall unpacks conda-forge packages in the job's scratch folder and returns their bin folder.
func condaInstall(ctx context.Context, job cache.Job, packages ...string) (string, error) {
	prefix := filepath.Join(job.Scratch, "env")
	cmd := command(ctx, "micromamba", "create", "--yes", "--quiet", "--no-deps", "--override-channels", "-c", "conda-forge",
		"--root-prefix", filepath.Join(job.Scratch, "mamba"), "--prefix", prefix)
	cmd.Args = append(cmd.Args, packages...)
	return filepath.Join(prefix, "bin"), run(cmd)
}

// download saves the program at url as path, provided that the file at sumURL lists its SHA-256.
func download(ctx context.Context, url, sumURL, path string) error {
	var published strings.Builder
	if err := get(ctx, sumURL, &published); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	if err := errors.Join(get(ctx, url, f), f.Close()); err != nil {
		return err
	}
	sum, err := digest(path)
	if err != nil {
		return err
	}
	if !strings.Contains(published.String(), sum) {
		return fmt.Errorf("%s has the SHA-256 %s, which %s does not list", url, sum, sumURL)
	}
	return nil
}

func get(ctx context.Context, url string, w io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("get %s: %s", url, response.Status)
	}
	_, err = io.Copy(w, response.Body)
	return err
}
