package parts

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"slipway.dev/slipway/lab/internal/cache"
)

// fetchRunc makes the part that mirrors runc's release.
func fetchRunc(ctx context.Context, c *cache.Cache) (string, error) {
	const release, sums = "github.com/opencontainers/runc/releases/download/v" + RuncVersion, "runc.sha256sum"
	name, conda := "runc."+runtime.GOARCH, useConda()

	return c.Get(ctx, "runc", []any{release, name, conda}, func(job cache.Job) error {
		dir := filepath.Join(job.Out, mirrorDir, release)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		path := filepath.Join(dir, name)
		var err error
		if conda {
			err = condaRunc(ctx, job, path)
		} else {
			err = download(ctx, "https://"+release+"/"+name, "https://"+release+"/"+sums, path)
		}
		if err != nil {
			return err
		}
		return writeSumLine(path, filepath.Join(dir, sums))
	})
}

// condaRunc saves conda-forge's runc as path. Unlike upstream's, it needs the host's libseccomp.
func condaRunc(ctx context.Context, job cache.Job, path string) error {
	bin, err := condaInstall(ctx, job, "runc=="+RuncVersion)
	if err != nil {
		return err
	}
	// A third of it is debugging information, which every host would be sent.
	if _, err := exec.LookPath("strip"); err == nil {
		return run(command(ctx, "strip", "-o", path, filepath.Join(bin, "runc")))
	}
	return os.Rename(filepath.Join(bin, "runc"), path)
}
