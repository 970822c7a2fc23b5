package parts

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"slipway.dev/slipway/lab/internal/archive"
	"slipway.dev/slipway/lab/internal/cache"
)

// MetalLBVersion is the one that _source pins.
const MetalLBVersion = "0.16.2"

// chartIndex is a repository of one chart. See https://helm.sh/docs/topics/chart_repository/#the-index-file.
const chartIndex = `apiVersion: v1
entries:
  metallb:
    - {apiVersion: v2, name: metallb, version: %[1]s, appVersion: v%[1]s, digest: %[2]q, urls: [metallb-%[1]s.tgz]}
`

// addons are the parts that only the tests of add-ons, registries and proxies need.
type addons struct {
	daemons Daemons
	mirror  string
	images  map[string]string
}

func buildAddons(ctx context.Context, c *cache.Cache) (addons, error) {
	a := addons{images: map[string]string{}}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) { a.daemons, err = unpackDaemons(ctx, c); return err })
	g.Go(func() (err error) { a.mirror, err = packMetalLBChart(ctx, c); return err })
	g.Go(func() error {
		programs, err := buildModule(ctx, c, "metallb", "metallb", "-ldflags=-s -w", "tool")
		if err != nil {
			return err
		}
		for _, name := range []string{"controller", "speaker"} {
			img := programImage(programs, name)
			if a.images["metallb/"+name+":v"+MetalLBVersion], err = c.Get(ctx, "image-metallb-"+name, img, img.write); err != nil {
				return err
			}
		}
		return nil
	})
	err := g.Wait()
	return a, err
}

// packMetalLBChart returns a folder for the mirror, with the chart of MetalLB's module in a repository at upstream's URL.
func packMetalLBChart(ctx context.Context, c *cache.Cache) (string, error) {
	const module = "go.universe.tf/metallb"
	part, err := inModule(ctx, c, "metallb-chart", "metallb", []string{chartIndex, MetalLBVersion}, func(job cache.Job, goTool goTool) error {
		if err := run(goTool("mod", "download", module)); err != nil {
			return err
		}
		dir, err := output(goTool("list", "-m", "-f", "{{.Dir}}", module))
		if err != nil {
			return err
		}
		charts := filepath.Join(strings.TrimSpace(dir), "charts")
		var files []archive.Entry
		err = fs.WalkDir(os.DirFS(charts), "metallb", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files = append(files, archive.Entry{Name: path, Source: filepath.Join(charts, path), Mode: 0o644})
			}
			return err
		})
		if err != nil {
			return err
		}
		return writeChartRepository(filepath.Join(job.Out, mirrorDir, "metallb.github.io/metallb"), files)
	})
	return filepath.Join(part, mirrorDir), err
}

func writeChartRepository(dir string, files []archive.Entry) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	chart := filepath.Join(dir, "metallb-"+MetalLBVersion+".tgz")
	if err := archive.Write(chart, files); err != nil {
		return err
	}
	sum, err := digest(chart)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "index.yaml"), fmt.Appendf(nil, chartIndex, MetalLBVersion, sum), 0o644)
}

// Daemons is a tree with Debian's bird and tinyproxy, and their libraries. They are only unpacked, because
// installing bird would start it on this machine.
type Daemons string

func unpackDaemons(ctx context.Context, c *cache.Cache) (Daemons, error) {
	args := []string{"--mode=root", "--variant=extract", "--include=bird2,tinyproxy-bin", `--aptopt=APT::Sandbox::User "root"`, Suites[0]}
	part, err := c.Get(ctx, "bird-tinyproxy", args, func(job cache.Job) error { return bootstrap(ctx, args, filepath.Join(job.Out, "root")) })
	return Daemons(filepath.Join(part, "root")), err
}

// Command returns the words that run a program of the tree with the tree's own libraries.
func (d Daemons) Command(program string, args ...string) []string {
	platform := platforms[runtime.GOARCH]
	libraries := filepath.Join(string(d), platform.libraries)
	loader := filepath.Join(libraries, filepath.Base(platform.loader))
	return append([]string{loader, "--library-path", libraries, filepath.Join(string(d), program)}, args...)
}
