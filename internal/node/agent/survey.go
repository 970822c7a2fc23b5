//go:build linux

package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/pki"
)

func (a *agent) survey(ctx context.Context, r op.Survey) (op.Facts, error) {
	f := op.Facts{Asked: time.Now(), Lock: a.lock.other(), EtcdData: hasEtcdData()}
	entries, err := a.ledger.Read()
	if err != nil {
		return f, err
	}
	f.Member = entries.Member
	f.Files, f.Parts = entries.Look()
	if f.Founding, err = readFounding(); err != nil {
		return f, err
	}

	// Each of these fills its own fields.
	var g errgroup.Group
	g.Go(func() error { return surveyHost(ctx, r, &f) })
	g.Go(func() error { return surveyNetwork(&f) })
	g.Go(func() (err error) {
		f.Units, err = units(ctx, op.ContainerdUnit, op.KubeletUnit, op.NodeUnit, firewalldUnit)
		return err
	})
	if f.Member.ClusterID == "" {
		g.Go(func() error { f.Listeners = portsInUse(r.Ports); return nil })
	}
	if f.EtcdData && f.Member.Cluster != "" {
		g.Go(func() error { f.APIReady = a.checkAPI(ctx) == nil; return nil })
		g.Go(func() error {
			etcd, err := a.etcdStatus(ctx, op.EtcdStatus{})
			f.Etcd = &etcd
			return err
		})
	}
	err = g.Wait()
	f.Firewall, f.CNIConfigs = firewall(f.Units), cniConfigs()

	if f.Member.Cluster == "" {
		f.Foreign = foreign(f.Units)
	} else {
		f.Expiry = firstExpiry()
	}
	f.Answered = time.Now()
	return f, err
}

func readFounding() (*op.Founding, error) {
	data, err := os.ReadFile(op.FoundingFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var record op.Founding
	if err := op.Decode(op.FoundingFile, data, op.FoundingVersion, &record); err != nil {
		return nil, err
	}
	record.Keys, record.Digest = nil, op.Digest(data)
	return &record, nil
}

func hasSystemd() bool { return system.Exists("/run/systemd/system") }

func units(ctx context.Context, names ...string) (map[string]op.UnitState, error) {
	if !hasSystemd() {
		return nil, nil
	}
	out, err := system.Query(ctx, append([]string{"systemctl", "show", "--property=LoadState,ActiveState,UnitFileState"}, names...)...)
	if err != nil {
		return nil, err
	}
	states := map[string]op.UnitState{}
	for i, block := range strings.SplitN(out, "\n\n", len(names)) {
		lines := strings.Fields(block)
		states[names[i]] = op.UnitState{
			Exists:  !slices.Contains(lines, "LoadState=not-found"),
			Enabled: slices.Contains(lines, "UnitFileState=enabled"),
			Active:  slices.Contains(lines, "ActiveState=active"),
		}
	}
	return states, nil
}

func foreign(units map[string]op.UnitState) []string {
	var signs []string
	for _, pattern := range []string{
		op.KubernetesDir + "/kubelet.conf", op.KubernetesDir + "/admin.conf", op.KubernetesDir + "/manifests/*.yaml",
		op.PKIDir + "/ca.crt", op.EtcdDir + "/member", op.KubeletDir + "/config.yaml",
		"/var/lib/rancher/k3s/agent", "/var/lib/rancher/k3s/server", "/var/lib/rancher/rke2/agent",
		"/var/lib/k0s/pki", "/var/snap/microk8s/current",
	} {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			signs = append(signs, found[0])
		}
	}
	for _, name := range []string{op.KubeletUnit, op.ContainerdUnit} {
		if units[name].Exists {
			signs = append(signs, name)
		}
	}
	return signs
}

func firstExpiry() *op.Expiry {
	var first *op.Expiry
	for _, pattern := range []string{op.PKIDir + "/*.crt", op.PKIDir + "/etcd/*.crt", op.KubeletDir + "/pki/kubelet-client-current.pem", op.ServiceCert} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			cert, err := pki.Parse([]byte(system.ReadText(path)))
			if err == nil && (first == nil || cert.NotAfter.Before(first.At)) {
				first = &op.Expiry{Path: path, At: cert.NotAfter}
			}
		}
	}
	return first
}
