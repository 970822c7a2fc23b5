package kubeadm

import (
	"context"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"path"
	"time"

	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/pki"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

const kubeletConf = op.KubernetesDir + "/kubelet.conf"

// halfConfigured is no field, so settings that have it never equal the file's.
const halfConfigured = "(half configured)"

// phase runs without any proxy of the login's, which kubeadm would use for the API and copy into pods.
func phase(config string, words ...string) op.Run {
	argv := append([]string{"kubeadm", "init", "phase"}, words...)
	return op.Run{Argv: append(argv, "--config", config), Env: egress.Direct()}
}

// configure plans a machine's credentials and, on a control plane, its static pods. Nothing starts yet.
func (p *planner) configure(n *node) {
	if n.joined || !n.reconfigure {
		return
	}
	def := step.Def{
		Key: "configure", Title: "configure the kubelet", Why: "it is not part of the cluster yet",
		Changes: []string{"give the kubelet a certificate"},
		Needs:   append([]plan.ID{n.prepared.Claim, n.prepared.System, n.programs}, p.committed...),
		Run:     func(ctx context.Context, _ plan.Reporter) error { return p.runConfigure(ctx, n) },
	}
	if n.IsControlPlane() {
		def.Title = "configure the control plane"
		def.Changes = []string{"give it the cluster's authorities", "make its certificates, kubeconfigs and static pods with kubeadm"}
	}
	if n.Facts.Member.Settings != nil {
		def.Why, def.Impact = "its settings have changed, and it has not finished joining", plan.Disrupts
	}
	n.configure = step.Add(p.Plan, n.Name, def)
}

func (p *planner) runConfigure(ctx context.Context, n *node) error {
	f, err := p.secrets.founding(ctx)
	if err != nil {
		return err
	}
	credentials, err := p.kubeletCredentials(ctx, n, f.Keys)
	if err != nil {
		return err
	}
	config, err := n.config()
	if err != nil {
		return err
	}
	member := op.Member{ClusterID: f.ID}
	if n.Facts.Member.Settings != nil {
		// From here on the machine has neither the old settings nor the new.
		member.Settings = maps.Clone(n.Facts.Member.Settings)
		member.Settings[halfConfigured] = "true"
	}
	requests := []op.Request{
		op.Record{Member: member},
		op.Write{Files: append(authorityFiles(f.Keys, n.IsControlPlane()), config...)},
	}
	if n.IsControlPlane() {
		requests = append(requests,
			// kubeadm keeps what it finds, even with other names in it or emptied by a power cut.
			op.Remove{Paths: generatedFiles()},
			phase(configFile, "certs", "all"),
			phase(configFile, "kubeconfig", "all"),
			phase(configFile, "control-plane", "all"),
			phase(etcdConfigFile, "etcd", "local"))
	}
	return op.Tell(ctx, n.Link, append(requests, op.Write{Files: credentials})...)
}

// writeConfig gives a machine kubeadm's input, and more.
func (n *node) writeConfig(ctx context.Context, more ...op.File) error {
	config, err := n.config()
	if err != nil {
		return err
	}
	return op.Tell(ctx, n.Link, op.Write{Files: append(config, more...)})
}

// authorityFiles gives a worker only the cluster's certificate, and no key.
func authorityFiles(keys pki.Keys, controlPlane bool) []op.File {
	var files []op.File
	for _, name := range pki.Files() {
		f := op.File{Path: path.Join(op.PKIDir, name), Content: []byte(keys[name]), Mode: 0o600, Scratch: true}
		if path.Ext(name) == ".crt" {
			f.Mode = 0o644
		}
		if controlPlane || name == pki.ClusterCA+".crt" {
			files = append(files, f)
		}
	}
	return files
}

func generatedFiles() []string {
	var paths []string
	for _, name := range []string{
		"apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "front-proxy-client",
		"etcd/server", "etcd/peer", "etcd/healthcheck-client",
	} {
		paths = append(paths, path.Join(op.PKIDir, name+".crt"), path.Join(op.PKIDir, name+".key"))
	}
	for _, name := range []string{"admin", "super-admin", "kubelet", "controller-manager", "scheduler"} {
		paths = append(paths, path.Join(op.KubernetesDir, name+".conf"))
	}
	return paths
}

// kubeletCertificate lays a certificate out as the kubelet does when it rotates one. That spares the
// restart of kubeadm's kubelet-finalize phase.
func kubeletCertificate(m *survey.Machine, keys pki.Keys) ([]op.File, error) {
	const year = 365 * 24 * time.Hour
	pair, err := keys.Issue(pki.ClusterCA, pkix.Name{CommonName: "system:node:" + m.Name, Organization: []string{"system:nodes"}}, year)
	return certificateFiles(op.File{Content: pair}), err
}

func certificateFiles(first op.File) []op.File {
	first.Path, first.Mode, first.Scratch = op.KubeletDir+"/pki/kubelet-client-first.pem", 0o600, true
	return []op.File{first, {Path: op.KubeletCert, Link: first.Path, Scratch: true}}
}

func (p *planner) kubeletCredentials(ctx context.Context, n *node, keys pki.Keys) (files []op.File, err error) {
	if p.Join != nil {
		files, err = p.requestCertificate(ctx, n)
	} else {
		files, err = kubeletCertificate(n.Machine, keys)
	}
	if err != nil {
		return nil, err
	}
	config, err := kubeconfig(p.Cluster, n.Machine, keys[pki.ClusterCA+".crt"], "system:node:"+n.Name, clientcmd.AuthInfo{ClientCertificate: op.KubeletCert, ClientKey: op.KubeletCert})
	return append(files, op.File{Path: kubeletConf, Content: config, Mode: 0o600, Scratch: true}, staticPodFolder), err
}

// The kubelet complains every second while its static pod folder is missing.
var staticPodFolder = op.File{Path: op.KubernetesDir + "/manifests/.keep", Mode: 0o600, Scratch: true}

func kubeconfig(c *spec.Cluster, m *survey.Machine, ca, user string, login clientcmd.AuthInfo) ([]byte, error) {
	return yaml.Marshal(clientcmd.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: c.Name,
		Clusters:  []clientcmd.NamedCluster{{Name: c.Name, Cluster: clientcmd.Cluster{Server: "https://" + host.APIServer(c, m), CertificateAuthorityData: []byte(ca)}}},
		AuthInfos: []clientcmd.NamedAuthInfo{{Name: user, AuthInfo: login}},
		Contexts:  []clientcmd.NamedContext{{Name: c.Name, Context: clientcmd.Context{Cluster: c.Name, AuthInfo: user}}},
	})
}

// startKubelet plans the kubelet's first start, or mends its unit.
func (p *planner) startKubelet(n *node, needs ...plan.ID) {
	unit := n.unitFiles()
	if _, takenOver := n.Facts.Files[kubeletDropIn]; n.Facts.Member.Adopted && !takenOver && n.configure == "" {
		unit = nil // it keeps its own until a change restarts it anyway
	}
	needs = append(needs, n.prepared.Claim, n.prepared.System, n.prepared.Containerd, n.programs)
	switch {
	case n.configure != "":
		n.run = step.Add(p.Plan, n.Name, step.Def{
			Key: "kubelet", Title: "start the kubelet", Why: "it has not run with these settings",
			Changes: host.Writes(host.Stale(n.Facts, unit)),
			Needs:   append(needs, n.configure, n.images),
			Run: step.Tell(n.Machine,
				op.Unit{Name: op.KubeletUnit, Files: unit},
				phase(configFile, "kubelet-start"),
				op.Record{
					Member: op.Member{Settings: n.settings},
					Flush:  append([]string{op.KubernetesDir}, kubeletFiles...), Watch: append(manifests(staticPods), kubeletFiles...),
				}),
		})
	case p.restartsKubelet(n) && (n.Facts.Units[op.KubeletUnit].Active || len(n.Facts.Edited)+len(n.Facts.Member.Unfinished) > 0):
		// One restart is enough, and it may not start at all before its files are mended.
	case p.NodeMissing(n.Machine):
		n.run = step.Add(p.Plan, n.Name, step.Def{
			Key: "kubelet", Title: "restart the kubelet", Why: fmt.Sprintf("the Node %s was deleted, and a kubelet registers only when it starts", n.Name),
			Impact: plan.Disrupts, Needs: needs,
			Run: step.Tell(n.Machine, op.Unit{Name: op.KubeletUnit, Files: unit, Action: op.Restart}),
		})
	default:
		n.run = p.Host.Unit(n.Machine, op.KubeletUnit, unit, needs...)
	}
}
