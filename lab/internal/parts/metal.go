package parts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"slipway.dev/slipway/lab/internal/cache"
	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/serve"
)

// Greeting is what the cloud image's boot loader prints on the serial console.
const Greeting = "Loading Linux from the disk"

// imagePath is that of the cloud image on the mirror, less its extension.
const imagePath = "lab.test/images/debian-" + cloudSuite + "-amd64"

// Metal are the parts that only servers need.
type Metal struct {
	Raw, QCOW2                    File // the cloud image; QCOW2 only on request
	SwitchKernel, SwitchInitramfs string

	mirror []string
}

// File is a file on the mirror.
type File struct{ Path, SHA256 string }

// URL returns where hosts find the file.
func (f File) URL() string { return mirrorURL(f.Path) }

func mirrorURL(path string) string {
	return "http://" + network.Gateway.Port(serve.MirrorPort) + "/" + path
}

func buildMetal(ctx context.Context, c *cache.Cache, qcow2 bool) (*Metal, error) {
	tree, err := buildCloudTree(ctx, c)
	if err != nil {
		return nil, err
	}
	root := filepath.Join(tree, "root")
	m := &Metal{Raw: File{Path: imagePath + ".raw.zst"}}
	var image, archive, guest string
	g, groupCtx := errgroup.WithContext(ctx)
	g.Go(func() (err error) { archive, err = buildArchive(groupCtx, c, filepath.Join(tree, "debs")); return err })
	g.Go(func() (err error) {
		guest, err = runScript(groupCtx, c, "switch", []string{fmt.Sprint("VLAN=", network.VLAN)}, ".",
			root, filepath.Join(tree, "busybox/usr/bin/busybox"))
		return err
	})
	g.Go(func() (err error) {
		env := []string{"SUITE=" + cloudSuite, "APT_SOURCE=" + mirrorURL("debian"), "GREETING=" + Greeting}
		image, err = runScript(groupCtx, c, "image", env, filepath.Join(mirrorDir, m.Raw.Path), root)
		return err
	})
	if err := g.Wait(); err != nil {
		return nil, err
	}
	m.SwitchKernel, m.SwitchInitramfs = filepath.Join(guest, "kernel"), filepath.Join(guest, "initramfs")
	m.mirror = []string{filepath.Join(archive, mirrorDir)}
	if err := m.publish(image, &m.Raw); err != nil || !qcow2 {
		return m, err
	}
	m.QCOW2.Path = imagePath + ".qcow2"
	converted, err := convertImage(ctx, c, filepath.Join(image, mirrorDir, m.Raw.Path), m.Raw.SHA256, m.QCOW2.Path)
	if err != nil {
		return nil, err
	}
	return m, m.publish(converted, &m.QCOW2)
}

// publish puts a part on the mirror, and fills in the checksum of a file in it.
func (m *Metal) publish(part string, f *File) (err error) {
	m.mirror = append(m.mirror, filepath.Join(part, mirrorDir))
	f.SHA256, err = digest(filepath.Join(part, mirrorDir, f.Path))
	return err
}

// runScript makes a part with _source/NAME.sh, whose arguments are inputs and then the path out in the part.
func runScript(ctx context.Context, c *cache.Cache, name string, env []string, out string, inputs ...string) (string, error) {
	script, err := source.ReadFile("_source/" + name + ".sh")
	if err != nil {
		return "", err
	}
	return c.Get(ctx, "cloud-"+name, []any{script, env, out, inputs}, func(job cache.Job) error {
		cmd := isolated(ctx, "bash", "-c", string(script), name+".sh")
		cmd.Args = append(append(cmd.Args, inputs...), filepath.Join(job.Out, out))
		cmd.Dir, cmd.Env = job.Scratch, append(os.Environ(), env...)
		return run(cmd)
	})
}

// convertImage makes the part that has a raw image as compressed qcow2, at path on the mirror.
func convertImage(ctx context.Context, c *cache.Cache, zst, sum, path string) (string, error) {
	return c.Get(ctx, "cloud-qcow2", []string{sum, path}, func(job cache.Job) error {
		raw, out := filepath.Join(job.Scratch, "raw"), filepath.Join(job.Out, mirrorDir, path)
		if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
			return err
		}
		if err := run(command(ctx, "zstd", "--quiet", "--decompress", zst, "-o", raw)); err != nil {
			return err
		}
		return run(command(ctx, "qemu-img", "convert", "-c", "-W", "-f", "raw", "-O", "qcow2", raw, out))
	})
}
