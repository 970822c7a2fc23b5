package kubeadm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

const (
	configFile = op.ConfigDir + "/kubeadm.yaml"
	// etcdConfigFile adds the member list, which must stay out of the configuration that kubeadm
	// stores in the cluster.
	etcdConfigFile = op.ConfigDir + "/kubeadm-etcd.yaml"
	patchDir       = op.ConfigDir + "/patches"
)

// quickDNS spares a CoreDNS pod that misses its first probe a wait of 10 s. It may still fail them for 30 s.
const quickDNS = `{"spec": {"template": {"spec": {"containers": [{"name": "coredns", "readinessProbe": {"periodSeconds": 1, "failureThreshold": 30}}]}}}}`

// configFiles is kubeadm's input on one machine. members is etcd's list for one that starts as a learner.
// Any other starts with data, and names only itself: should it lose that data, it can then neither found
// a cluster nor return to this one having forgotten its votes.
func configFiles(c *spec.Cluster, m *survey.Machine, members []op.EtcdMember) ([]op.File, error) {
	cluster := newClusterConfiguration(c, m)
	documents := []any{newInitConfiguration(c, m), cluster}
	if proxy := c.Kubernetes.KubeProxy; m.IsControlPlane() && proxy.Mode != spec.ProxyNone {
		own := kubeProxyOverrides{typeMeta{"kubeproxy.config.k8s.io/v1alpha1", "KubeProxyConfiguration"}, string(proxy.Mode)}
		documents = append(documents, overlay{own, proxy.Config})
	}
	if !m.IsControlPlane() {
		documents = append(documents, workerKubelet())
	}
	kubelet := kubeletOverrides{
		ProviderID:         m.Place.ProviderID,
		ResolvConf:         m.Facts.ResolvConf(),
		RegisterWithTaints: nodes.Taints(m.Machine),
	}
	if m.Host.Swap == spec.SwapKeep {
		kubelet.FailSwapOn = new(false)
	}
	contents := map[string][]any{
		configFile: documents,
		patchDir + "/kubeletconfiguration+merge.yaml": {overlay{kubelet, m.Kubelet.Config}},
	}

	if m.IsControlPlane() {
		list := []string{m.Name + "=" + op.PeerURL(m.Place.NodeIPs[0])}
		for _, member := range members {
			list = append(list, member.Name+"="+member.PeerURL)
		}
		slices.Sort(list)
		cluster.Etcd.Local.ExtraArgs = append(slices.Clone(cluster.Etcd.Local.ExtraArgs),
			arg{"initial-cluster", strings.Join(list, ",")}, arg{"initial-cluster-state", "existing"})
		contents[etcdConfigFile] = []any{documents[0], cluster}
		contents[patchDir+"/corednsdeployment+strategic.yaml"] = []any{json.RawMessage(quickDNS)}
	}

	var files []op.File
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		text, err := marshalDocuments(contents[name])
		if err != nil {
			return nil, err
		}
		files = append(files, op.File{Path: name, Content: text, Mode: 0o600, Scratch: true})
	}
	return files, nil
}

func newInitConfiguration(c *spec.Cluster, m *survey.Machine) initConfiguration {
	return initConfiguration{
		typeMeta: typeMeta{kubeadmAPI, "InitConfiguration"},
		// kubeadm insists on making a token. Nothing uses it.
		BootstrapTokens:  []bootstrapToken{{TTL: "1s"}},
		LocalAPIEndpoint: apiEndpoint{AdvertiseAddress: m.Place.NodeIPs[0].String(), BindPort: op.APIPort},
		NodeRegistration: nodeRegistration{
			Name: m.Name, CRISocket: nodes.CRISocket, Taints: []corev1.Taint{},
			// kubeadm sets the name only if it differs now, and DHCP or cloud-init may rename the host later.
			KubeletExtraArgs: slices.Concat([]arg{{"hostname-override", m.Name}, {"node-ip", joinAll(m.Place.NodeIPs)}}, external(c), args(m.Kubelet.Args)),
		},
		Patches: patches{Directory: patchDir},
	}
}

// newClusterConfiguration leaves the control plane's flags, which may hold secrets, off workers.
func newClusterConfiguration(c *spec.Cluster, m *survey.Machine) clusterConfiguration {
	k := c.Kubernetes
	config := clusterConfiguration{
		typeMeta:             typeMeta{kubeadmAPI, "ClusterConfiguration"},
		ClusterName:          c.Name,
		KubernetesVersion:    "v" + k.Version.String(),
		ControlPlaneEndpoint: survey.HostPort(c.Endpoint),
		ImageRepository:      k.ImageRepository,
		// RSA keys would cost each control plane seconds to make.
		EncryptionAlgorithm: "ECDSA-P256",
		Networking:          networking{joinAll(c.Network.Pods), joinAll(c.Network.Services), c.Network.Domain},
		Etcd:                etcd{localEtcd{DataDir: op.EtcdDir}},
		Proxy:               addon{Disabled: k.KubeProxy.Mode == spec.ProxyNone},
	}
	if !m.IsControlPlane() {
		// kubeadm would take a CA certificate with no key for a control plane's external CA.
		config.CertificatesDir = op.ConfigDir + "/no-certificates"
		return config
	}
	config.APIServer = component{CertSANs: certSANs(c, m), ExtraArgs: args(k.APIServer.Args), ExtraVolumes: apiServerVolumes(k.APIServer)}
	config.ControllerManager.ExtraArgs = append(external(c), args(k.ControllerManager.Args)...)
	config.Scheduler.ExtraArgs = args(k.Scheduler.Args)
	config.Etcd.Local.ExtraArgs = args(k.Etcd.Args)
	return config
}

// external leaves a Node's addresses, zone and type to the cloud's controller.
func external(c *spec.Cluster) []arg {
	if !c.Cloud.Enabled() {
		return nil
	}
	return []arg{{"cloud-provider", "external"}}
}

func certSANs(c *spec.Cluster, m *survey.Machine) []string {
	if vip := c.Endpoint.VIP.Address; vip.IsValid() && vip.String() != c.Endpoint.Address.String() {
		return append(m.SANs(c), vip.String())
	}
	return m.SANs(c)
}

// workerKubelet names the CA certificate, which kubeadm would look for under CertificatesDir.
func workerKubelet() kubeletConfiguration {
	k := kubeletConfiguration{typeMeta: typeMeta{"kubelet.config.k8s.io/v1beta1", "KubeletConfiguration"}}
	k.Authentication.X509.ClientCAFile = op.PKIDir + "/ca.crt"
	return k
}

func apiServerVolumes(s spec.APIServer) []volume {
	var volumes []volume
	for i, f := range s.Files {
		volumes = append(volumes, volume{fmt.Sprintf("slipway-file-%d", i+1), f.Path, f.Path, true, corev1.HostPathFile})
	}
	// Without a mount, the audit log would go with the container.
	if log := s.Args["audit-log-path"]; len(log) > 0 && path.IsAbs(log[0]) && !strings.HasPrefix(log[0], "/dev/") {
		dir := path.Dir(log[0])
		volumes = append(volumes, volume{"slipway-audit-log", dir, dir, false, corev1.HostPathDirectoryOrCreate})
	}
	return volumes
}

func args(flags spec.Args) []arg {
	var list []arg
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		for _, value := range flags[name] {
			list = append(list, arg{name, value})
		}
	}
	return list
}

func joinAll[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ",")
}

// overlay is a struct with the user's fields laid over it.
type overlay struct {
	own  any
	user spec.Fragment
}

func (o overlay) MarshalJSON() ([]byte, error) {
	data, err := json.Marshal(o.own)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	maps.Copy(fields, o.user)
	return json.Marshal(fields)
}

func marshalDocuments(documents []any) ([]byte, error) {
	texts := make([][]byte, len(documents))
	for i, document := range documents {
		var err error
		if texts[i], err = yaml.Marshal(document); err != nil {
			return nil, err
		}
	}
	return bytes.Join(texts, []byte("---\n")), nil
}

const kubeletUnit = `[Unit]
Description=kubelet
Wants=network-online.target containerd.service
After=network-online.target containerd.service swap.target
ConditionPathExists=%[1]s/config.yaml

[Service]
EnvironmentFile=%[1]s/kubeadm-flags.env
%[4]sExecStart=%[2]s/kubelet --kubeconfig=%[3]s --config=%[1]s/config.yaml $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
`

func kubeletUnitFile(m spec.Machine) op.File {
	// This covers fstab, swap units and zram alike, and leaves no edit to undo.
	swap := "ExecStartPre=-/usr/bin/env swapoff --all\n"
	if host.KeepsSwap(m) {
		swap = ""
	}
	return host.Text(host.UnitPath(op.KubeletUnit), fmt.Sprintf(kubeletUnit, op.KubeletDir, op.BinDir, kubeletConf, swap))
}

// kubeletDropIn comes after that of kubeadm's package, which would otherwise have the last word.
const kubeletDropIn = op.UnitDir + "/" + op.KubeletUnit + ".d/zz-slipway.conf"

func (n *node) unitFiles() []op.File {
	if !n.Facts.Member.Adopted {
		return []op.File{n.kubeletUnit}
	}
	_, rest, _ := strings.Cut(string(n.kubeletUnit.Content), "\nExecStart=")
	command, _, _ := strings.Cut(rest, "\n")
	return []op.File{host.Text(kubeletDropIn, "[Service]\nExecStart=\nExecStart="+command+"\n"), n.kubeletUnit}
}
