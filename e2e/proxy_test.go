//go:build e2e

package e2e

import (
	"regexp"
	"strings"
	"testing"
)

// What "slipway-lab up --addons" provides.
const (
	proxyURL        = "lab-addons/proxy_url"
	privateCA       = "lab-addons/ca.pem"
	privatePassword = "lab-addons/registry_password"
	privateOutside  = "outside.test:5443"
	privateNearby   = "10.77.0.1:5443"

	privateLogin = "username: lab, password: {file: " + privatePassword + "}, "
	privateTrust = "ca: " + privateCA
)

// useProxy makes the cluster file take everything from behind the proxy.
func (l lab) useProxy() {
	l.t.Helper()
	l.write("cluster.yaml", strings.ReplaceAll(l.read("cluster.yaml"), "//10.77.0.1:", "//outside.test:"))
	l.edit("registries:\n", "proxy: {http: {file: "+proxyURL+"}}\nregistries:\n")
}

// proxyLine is either of the lines that tinyproxy logs for a request: who is connected, and what they ask for.
var proxyLine = regexp.MustCompile(`(Connect|Request) \(file descriptor (\d+)\): (.*)`)

func proxyCarriedOnlyTheOutside(l lab) {
	clients, requests := map[string]string{}, map[string]string{}
	for _, match := range proxyLine.FindAllStringSubmatch(l.read("hosts/proxy.log"), -1) {
		kind, descriptor, text := match[1], match[2], match[3]
		if kind == "Connect" {
			clients[descriptor] = strings.TrimPrefix(text, "::ffff:")
			continue
		}
		requests[clients[descriptor]] += text + "\n"
		if !strings.Contains(text, " http://outside.test:") && !strings.Contains(text, "CONNECT outside.test:") {
			l.t.Errorf("%s asked the proxy for %s", clients[descriptor], text)
		}
	}
	l.contains(requests["10.77.0.1"], "/dl.k8s.io/release/", "/metallb.github.io/metallb/metallb-")
	l.contains(requests["10.77.0.11"], "/v2/kube-apiserver/blobs/", "/v2/metallb/speaker/blobs/")
	l.contains(requests["10.77.0.21"], "/v2/kube-proxy/blobs/", "CONNECT "+privateOutside)
	l.equal("the requests that went past the proxy", l.read("services.log"), "")
}

// keepsSecrets searches what Slipway has said, and all files under the folders, for the lab's passwords and the others.
func (l lab) keepsSecrets(said string, folders []string, secrets ...string) {
	l.t.Helper()
	texts := l.filesIn(folders...)
	texts["the output"] = said
	l.hasNone(texts, append(secrets, l.labPasswords()...)...)
}

// TestPrivateMirror takes every image from one project of a registry that wants a login.
func TestPrivateMirror(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "1", "--workers", "1", "--addons")
	said := l.record()
	l.write("cluster.yaml", strings.ReplaceAll(l.read("cluster.yaml"), `{mirrors: ["http://10.77.0.1:5000"]}`,
		`{mirrorsOnly: true, mirrors: [{url: "https://`+privateNearby+`", namespace: images, `+privateLogin+privateTrust+"}]}"))

	password := l.read(privatePassword)
	l.write(privatePassword, "not-the-password")
	l.refused(l.Slipway("apply", "--yes"), privateNearby, "refused the login")
	l.write(privatePassword, password)
	l.apply()

	l.servesAcross("w1", "cp1")
	l.contains(l.read("services.log"), "/v2/images/kube-apiserver/blobs/", "/v2/images/coredns/coredns/blobs/", "/v2/images/web/blobs/")
	l.nothingToDo()
	l.keepsSecrets(said.String(), []string{".slipway"}, "not-the-password")
}
