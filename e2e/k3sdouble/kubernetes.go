//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
)

// startKubernetes returns when the API server is ready.
func (s *server) startKubernetes(ctx context.Context) (err error) {
	issuer := "https://kubernetes.default.svc." + s.critical["cluster-domain"]
	err = s.component(ctx, "kube-apiserver", map[string]string{
		"bind-address": "127.0.0.1", "secure-port": "6444", "advertise-address": s.get("advertise-address", s.ips[0]),
		"tls-cert-file": s.tls("serving-kube-apiserver.crt"), "tls-private-key-file": s.tls("serving-kube-apiserver.key"),
		"etcd-servers": s.etcdURL("127.0.0.1", 2379), "etcd-cafile": s.tls("etcd/server-ca.crt"),
		"etcd-certfile": s.tls("etcd/client.crt"), "etcd-keyfile": s.tls("etcd/client.key"),
		"client-ca-file": s.tls("client-ca.crt"), "anonymous-auth": "false", "authorization-mode": "Node,RBAC",
		"enable-admission-plugins": "NodeRestriction", "allow-privileged": "true",
		"requestheader-client-ca-file": s.tls("request-header-ca.crt"), "requestheader-allowed-names": "system:auth-proxy",
		"requestheader-username-headers": "X-Remote-User", "requestheader-group-headers": "X-Remote-Group",
		"service-account-key-file": s.tls("service.key"), "service-account-signing-key-file": s.tls("service.key"), "service-account-issuer": issuer,
		"service-cluster-ip-range": s.critical["service-cidr"], "service-node-port-range": s.get("service-node-port-range", "30000-32767"),
	})
	ca, admin := s.read("server/tls/server-ca.crt"), pair{s.read("server/tls/client-admin.crt"), s.read("server/tls/client-admin.key")}
	inner, outer := s.path("server/cred/admin.kubeconfig"), s.get("write-kubeconfig", adminKubeconfig)
	mode, modeErr := strconv.ParseUint(s.get("write-kubeconfig-mode", "600"), 8, 32)
	err = errors.Join(err, modeErr, writeKubeconfig(inner, apiServer, ca, admin), writeKubeconfig(outer, "127.0.0.1:6443", ca, admin), os.Chmod(outer, os.FileMode(mode)))
	if err != nil {
		return err
	}
	if s.kube, err = kubeClient(inner); err != nil {
		return err
	}
	err = until(ctx, "Waiting for API server to become available", func() error {
		if s.kube.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() != nil {
			return errors.New("it is not ready")
		}
		return s.deploy(ctx)
	})
	if err != nil {
		return err
	}
	return s.component(ctx, "kube-controller-manager", map[string]string{
		"kubeconfig": inner, "secure-port": "0", "root-ca-file": s.tls("server-ca.crt"), "service-account-private-key-file": s.tls("service.key"),
		"allocate-node-cidrs": "true", "cluster-cidr": s.critical["cluster-cidr"], "service-cluster-ip-range": s.critical["service-cidr"],
		"leader-elect": strconv.FormatBool(!s.sqlite),
	})
}

func writeKubeconfig(path, address, ca string, login pair) error {
	const name = "default"
	data, err := clientcmd.Write(clientapi.Config{
		Clusters:  map[string]*clientapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: []byte(ca)}},
		AuthInfos: map[string]*clientapi.AuthInfo{name: {ClientCertificateData: []byte(login.Cert), ClientKeyData: []byte(login.Key)}},
		Contexts:  map[string]*clientapi.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	})
	return errors.Join(err, write(path, string(data), 0o600))
}

func kubeClient(kubeconfig string) (kubernetes.Interface, error) {
	c, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	c.Timeout, c.QPS = 10*time.Second, -1
	return kubernetes.NewForConfig(c)
}
