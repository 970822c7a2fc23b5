//go:build e2e

package e2e

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/keyutil"

	"slipway.dev/slipway/e2e/labctl"
)

// bareAPI is the lab's kube-apiserver and etcd on loopback, with no nodes. It needs no root.
type bareAPI struct {
	t      *testing.T
	client dynamic.Interface
	mapper *restmapper.DeferredDiscoveryRESTMapper
}

func startBareAPI(t *testing.T) bareAPI {
	dir, token := t.TempDir(), rand.Text()
	in := func(name string) string { return filepath.Join(dir, name) }
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	noError(t, err)
	noError(t, os.WriteFile(in("key"), key, 0o600))
	noError(t, os.WriteFile(in("tokens"), []byte(token+",test,test,system:masters\n"), 0o600))

	ports := loopbackPorts(t, 3)
	etcd, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	startFromLabCache(t, "*etcd*/done/etcd", "--data-dir="+in("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls="+peer)
	startFromLabCache(t, "kubernetes-*/done/bin/kube-apiserver", "--etcd-servers="+etcd, "--cert-dir="+dir,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+ports[2], "--endpoint-reconciler-type=none",
		"--token-auth-file="+in("tokens"), "--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/24",
		"--service-account-issuer=test", "--service-account-key-file="+in("key"), "--service-account-signing-key-file="+in("key"))

	config := &rest.Config{
		Host: "https://127.0.0.1:" + ports[2], BearerToken: token, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAFile: in("apiserver.crt")},
	}
	var server *discovery.DiscoveryClient
	noError(t, labctl.Until(patience, func() (err error) {
		if server, err = discovery.NewDiscoveryClientForConfig(config); err != nil {
			return err
		}
		return server.RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error()
	}))
	client, err := dynamic.NewForConfig(config)
	noError(t, err)
	return bareAPI{t, client, restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(server))}
}

func loopbackPorts(t *testing.T, n int) []string {
	var ports []string
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		noError(t, err)
		defer func() { _ = l.Close() }()
		_, port, err := net.SplitHostPort(l.Addr().String())
		noError(t, err)
		ports = append(ports, port)
	}
	return ports
}

func startFromLabCache(t *testing.T, pattern string, args ...string) {
	base, err := os.UserCacheDir()
	noError(t, err)
	pattern = filepath.Join(cmp.Or(os.Getenv("SLIPWAY_LAB_CACHE"), filepath.Join(base, "slipway-lab")), pattern)
	found, _ := filepath.Glob(pattern)
	if len(found) == 0 {
		t.Fatalf(`there is no %s; run "make lab"`, pattern)
	}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	noError(t, err)
	cmd := exec.CommandContext(t.Context(), slices.Max(found), args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	noError(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Wait(), log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s ends with:\n%s", filepath.Base(cmd.Path), text[max(0, len(text)-1000):])
		}
	})
}

func (api bareAPI) send(o *unstructured.Unstructured, dryRun ...string) error {
	kind := o.GroupVersionKind()
	m, err := api.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	_, err = api.client.Resource(m.Resource).Namespace(o.GetNamespace()).
		Create(api.t.Context(), o, metav1.CreateOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationStrict})
	return err
}

// try validates an object, and stores nothing.
func (api bareAPI) try(o *unstructured.Unstructured) error { return api.send(o, metav1.DryRunAll) }

func (api bareAPI) create(o *unstructured.Unstructured) {
	api.t.Helper()
	noError(api.t, api.send(o))
}

// addCRD returns once the kind is served.
func (api bareAPI) addCRD(crd *unstructured.Unstructured) {
	api.create(crd)
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	noError(api.t, labctl.Until(patience, func() error {
		api.mapper.Reset()
		if _, err := api.mapper.RESTMapping(schema.GroupKind{Group: group, Kind: kind}); err != nil {
			return fmt.Errorf("%s: %w", crd.GetName(), err)
		}
		return nil
	}))
}
