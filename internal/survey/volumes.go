package survey

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"slipway.dev/slipway/internal/op"
)

// Volume is a folder of a machine that holds the data of local volumes.
type Volume struct {
	Path string
	// Owner is a PersistentVolume or a provisioner.
	Owner string
	// Shared means that it may be on a network file system, and in use by other machines.
	Shared bool
}

func (v Volume) String() string { return fmt.Sprintf("the volume data in %s (%s)", v.Path, v.Owner) }

// Deletable is false for a shared volume, and for one that points at the system itself, as a hostPath often does.
func (v Volume) Deletable() bool {
	if v.Shared {
		return false
	}
	parts := strings.Split(strings.Trim(v.Path, "/"), "/")
	switch parts[0] {
	case "", "bin", "boot", "dev", "etc", "lib", "lib64", "proc", "root", "run", "sbin", "sys", "usr":
		return false
	case "home":
		return len(parts) > 2
	case "var":
		shared := []string{"cache", "lib", "log", "spool", "tmp"}
		return len(parts) > 1 && parts[1] != "run" && (len(parts) > 2 || !slices.Contains(shared, parts[1]))
	case "media", "mnt", "opt", "srv", "tmp":
		return len(parts) > 1
	}
	return true
}

// provisionerDirs finds the usual data even when the API is down.
var provisionerDirs = map[string]string{
	"/opt/local-path-provisioner": "local-path-provisioner",
	"/var/lib/longhorn":           "Longhorn",
	"/var/lib/rook":               "Rook",
	op.K3sStorageDir:              "k3s's local-path",
	"/var/openebs":                "OpenEBS",
}

// PersistentVolumes lists the cluster's, or none if the API did not answer.
func (s *Survey) PersistentVolumes(ctx context.Context) ([]corev1.PersistentVolume, error) {
	if s.API == nil {
		return nil, nil
	}
	list, err := s.API.Via.Kube().Core.PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list PersistentVolumes: %w", err)
	}
	return list.Items, nil
}

// Volumes finds the local volume data on a machine.
func (s *Survey) Volumes(ctx context.Context, m *Machine, pvs []corev1.PersistentVolume) ([]Volume, error) {
	owners := maps.Clone(provisionerDirs)
	for _, pv := range pvs {
		if dir := localPath(pv, s.Node(m.Name)); dir != "" {
			owners[path.Clean(dir)] = "PersistentVolume " + pv.Name
		}
	}
	found, err := op.Ask(ctx, m.Link, op.Volumes{Paths: slices.Sorted(maps.Keys(owners))})
	var volumes []Volume
	for _, dir := range found {
		volumes = append(volumes, Volume{Path: dir.Path, Owner: owners[dir.Path], Shared: !dir.Local})
	}
	return volumes, err
}

// localPath is the folder that a volume uses on this Node, or "".
func localPath(pv corev1.PersistentVolume, node *corev1.Node) string {
	if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		if here, _ := scheduling.MatchNodeSelectorTerms(node, affinity.Required); !here {
			return ""
		}
	}
	switch {
	case pv.Spec.Local != nil:
		return pv.Spec.Local.Path
	case pv.Spec.HostPath != nil:
		return pv.Spec.HostPath.Path
	}
	return ""
}
