package parts

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"slipway.dev/slipway/lab/internal/cache"
)

// imageList is the file of a Kubernetes part that holds what "kubeadm config images list" prints.
const imageList = "images.txt"

// fetchKubernetes makes a release's part: every program in bin/, kubectl in client/, the mirror's files and imageList.
func fetchKubernetes(ctx context.Context, c *cache.Cache, version string) (string, error) {
	release, conda := "dl.k8s.io/release/v"+version+"/bin/linux/"+runtime.GOARCH, useConda()
	mirrored := []string{"kubeadm", "kubelet", "kubectl"}
	all := slices.Concat(mirrored, []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"})

	return c.Get(ctx, "kubernetes-"+version, []any{release, conda, mirrored, all}, func(job cache.Job) error {
		bin, client, mirror := filepath.Join(job.Out, "bin"), filepath.Join(job.Out, "client"), filepath.Join(job.Out, mirrorDir, release)
		if err := errors.Join(os.Mkdir(bin, 0o755), os.Mkdir(client, 0o755), os.MkdirAll(mirror, 0o755)); err != nil {
			return err
		}
		fetch := func(name string) error {
			url := "https://" + release + "/" + name
			return download(ctx, url, url+".sha256", filepath.Join(bin, name))
		}
		if conda {
			from, err := condaInstall(ctx, job, "kubernetes-server=="+version, "kubernetes-node=="+version, "kubernetes-client=="+version)
			if err != nil {
				return err
			}
			fetch = func(name string) error { return os.Rename(filepath.Join(from, name), filepath.Join(bin, name)) }
		}
		for _, name := range all {
			if err := fetch(name); err != nil {
				return err
			}
		}
		for _, name := range mirrored {
			if err := publish(filepath.Join(bin, name), filepath.Join(mirror, name)); err != nil {
				return err
			}
		}
		images, err := output(command(ctx, filepath.Join(bin, "kubeadm"), "config", "images", "list", "--kubernetes-version", version))
		if err != nil {
			return err
		}
		return errors.Join(
			os.WriteFile(filepath.Join(job.Out, imageList), []byte(images), 0o644),
			os.Link(filepath.Join(bin, "kubectl"), filepath.Join(client, "kubectl")),
		)
	})
}

// publish links a program into the mirror, beside a checksum file in Kubernetes' format: bare hexadecimal.
func publish(program, path string) error {
	sum, err := digest(program)
	if err != nil {
		return err
	}
	return errors.Join(os.Link(program, path), os.WriteFile(path+".sha256", []byte(sum), 0o644))
}
