//go:build e2e

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"
	repo "helm.sh/helm/v4/pkg/repo/v1"
)

const (
	shopChart = "testdata/shop"
	// chartFolder is served as /charts by the mirror and by the private registry.
	chartFolder = "lab-addons/www/charts"
)

// publish puts the shop's chart in the lab's chart repository, under this version. It returns the archive's path.
func (l lab) publish(version string) (*chart.Metadata, string) {
	l.t.Helper()
	shop, err := loader.LoadDir(shopChart)
	l.check(err)
	shop.Metadata.Version = version
	archive, err := chartutil.Save(shop, l.Path(chartFolder))
	l.check(err)
	index, err := repo.IndexDirectory(l.Path(chartFolder), "")
	l.check(err)
	l.check(index.WriteFile(filepath.Join(l.Path(chartFolder), "index.yaml"), 0o644))
	return shop.Metadata, archive
}

// push puts the shop's chart in the private registry behind the proxy, as charts/shop. It uses curl, since
// this process is not on the lab's network.
func (l lab) push(version string) {
	l.t.Helper()
	send := func(method, path, mediaType string, content []byte) {
		l.write("upload", string(content))
		l.ok(l.Exec("curl", "--fail", "--silent", "--show-error", "--proxy", l.read(proxyURL), "--cacert", privateCA,
			"--user", "lab:"+l.read(privatePassword), "--request", method, "--header", "Content-Type: "+mediaType,
			"--data-binary", "@upload", "https://"+privateOutside+"/v2/charts/shop/"+path))
	}
	blob := func(mediaType string, content []byte) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(content))
		send("POST", "blobs/uploads/?digest="+digest, "application/octet-stream", content)
		return fmt.Sprintf(`{"mediaType": %q, "digest": %q, "size": %d}`, mediaType, digest, len(content))
	}
	metadata, path := l.publish(version)
	config, err := json.Marshal(metadata)
	l.check(err)
	archive, err := os.ReadFile(path)
	l.check(err)
	send("PUT", "manifests/"+version, "application/vnd.oci.image.manifest.v1+json",
		fmt.Appendf(nil, `{"schemaVersion": 2, "config": %s, "layers": [%s]}`,
			blob(registry.ConfigMediaType, config), blob(registry.ChartLayerMediaType, archive)))
}

// greets waits until the release of the shop with this name, in the namespace of the same name, gives an answer.
func (l lab) greets(name, want string) {
	l.t.Helper()
	l.eventually(func() error {
		r := l.Exec("kubectl", "get", "--request-timeout", "3s", "--raw", fmt.Sprintf("/api/v1/namespaces/%[1]s/services/%[1]s:8080/proxy/", name))
		if r.Stdout != want+"\n" {
			return fmt.Errorf("%s says %q, want %q: %s", name, r.Stdout, want, r.Stderr)
		}
		return nil
	})
}

// revisions lists the states of a release's revisions, as Helm has stored them.
func (l lab) revisions(name string) string {
	l.t.Helper()
	return l.kubectl("get", "secrets", "--namespace", name, "--selector", "owner=helm,name="+name, "-o", "jsonpath={.items[*].metadata.labels.status}")
}
