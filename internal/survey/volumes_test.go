package survey_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"slipway.dev/slipway/internal/survey"
)

func TestDeletable(t *testing.T) {
	for want, paths := range map[bool]string{
		true:  "/data /mnt/disk1 /opt/local-path-provisioner /var/openebs /var/lib/longhorn /home/ann/pv /srv/pv",
		false: "/ /etc /etc/ssl /usr/local /root/pv /run/x /var /var/lib /var/log /home /home/ann /mnt /opt /tmp /var/run/containerd",
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := (survey.Volume{Path: path}).Deletable(); got != want {
				t.Errorf("%s: deletable is %t", path, got)
			}
		}
	}
}

func TestLocalPath(t *testing.T) {
	node := &corev1.Node{}
	node.Labels = map[string]string{corev1.LabelHostname: "w1"}
	local := corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/a"}}
	for name, c := range map[string]struct {
		source   corev1.PersistentVolumeSource
		node     *corev1.Node
		on, want string
	}{
		"here":                 {local, node, "w1", "/mnt/a"},
		"elsewhere":            {local, node, "w2", ""},
		"no Node":              {local, nil, "w1", ""},
		"a host path anywhere": {corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}}, nil, "", "/data"},
		"not local":            {corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Path: "/export"}}, node, "", ""},
	} {
		pv := corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{PersistentVolumeSource: c.source}}
		if c.on != "" {
			pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{c.on}}},
			}}}}
		}
		if got := survey.LocalPath(pv, c.node); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
