// Package cloud makes the add-ons that tie a cluster to its cloud. Each cloud describes its parts as
// data, and one renderer makes the objects.
package cloud

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/spec"
)

// parts is what one cloud runs in the cluster. One that it lacks is nil.
type parts struct{ controller, nodeManager, autoscaler *part }

// part is one program.
type part struct {
	repository string
	// versions is by Kubernetes' minor version. The tags don't follow from it.
	versions map[int]string
	path     string
	args     spec.Args
	// config and secrets are files, by name, under configDir and secretDir.
	config, secrets map[string]string
	// env and secretEnv are variables. An empty one is left out.
	env, secretEnv map[string]string
	// rules are its rights in the cluster, and ownRules those in kube-system.
	rules, ownRules []rbacv1.PolicyRule
}

const (
	configDir = "/etc/cloud/config/"
	secretDir = "/etc/cloud/secret/"
)

// site is what a cloud's description depends on.
type site struct {
	spec.Cloud
	cluster *spec.Cluster
	// secret is the service account's, or empty.
	secret string
}

var describers = map[spec.CloudProvider]func(site) (parts, error){spec.AWS: aws, spec.Azure: azure, spec.GCP: gcp}

// For lists the add-ons of the file's cloud, if it has one. installed has the versions that the cluster has, by name.
func For(c *spec.Cluster, installed map[string]string, reveal egress.Reveal) ([]addon.Addon, error) {
	if !c.Cloud.Enabled() {
		return nil, nil
	}
	s := site{Cloud: c.Cloud, cluster: c}
	if secret := c.Cloud.Credentials.Secret; !secret.IsZero() {
		value, err := reveal(secret)
		if err != nil {
			return nil, fmt.Errorf("cloud.credentials.secret: %w", err)
		}
		if s.secret = strings.TrimSpace(string(value)); s.secret == "" {
			return nil, fmt.Errorf("cloud.credentials.secret: %s is empty", secret)
		}
	}
	has, err := describers[c.Cloud.Provider](s)
	if err != nil {
		return nil, err
	}
	proxy, err := egress.Env(c, reveal)
	if err != nil {
		return nil, err
	}
	var all []addon.Addon
	for _, w := range []workload{s.controller(has.controller), s.nodeManager(has.nodeManager), s.autoscaler(has.autoscaler)} {
		if w.part == nil || !slices.Contains(c.Cloud.Addons(), w.name) {
			continue
		}
		w.secretEnv = with(w.secretEnv, variables(proxy.List()))
		version, image, err := w.release(c.Kubernetes.Version, installed[w.name])
		if err != nil {
			return nil, err
		}
		all = append(all, addon.Addon{Name: w.name, Namespace: namespace, Version: version, Stage: w.stage, Objects: w.render(image)})
	}
	return all, nil
}

// release keeps an installed version for as long as it is one for the cluster's minor version.
func (w workload) release(kubernetes spec.Version, installed string) (version, image string, _ error) {
	if w.user.Image != "" {
		return "", w.user.Image, nil
	}
	version = w.versions[kubernetes.Minor]
	// Google's major version is Kubernetes' minor.
	if has, err := spec.ParseVersion(installed); err == nil && (has.Major == 1 && has.Minor == kubernetes.Minor || has.Major == kubernetes.Minor) {
		version = installed
	}
	if !w.user.Version.IsZero() {
		version = w.user.Version.String()
	}
	if version == "" {
		return "", "", fmt.Errorf("%s: this Slipway knows no release of %s for Kubernetes 1.%d; write its version or image", w.field, w.name, kubernetes.Minor)
	}
	return version, w.repository + ":v" + version, nil
}

// with gives base with over laid on it.
func with[M ~map[string]V, V any](base, over M) M {
	all := make(M, len(base)+len(over))
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

func variables(list []string) map[string]string {
	all := map[string]string{}
	for _, entry := range list {
		name, value, _ := strings.Cut(entry, "=")
		all[name] = value
	}
	return all
}

// flags makes arguments of names and values in turn.
func flags(pairs ...string) spec.Args {
	args := spec.Args{}
	for pair := range slices.Chunk(pairs, 2) {
		args[pair[0]] = append(args[pair[0]], pair[1])
	}
	return args
}

// section is one of a gcfg file, from names and values in turn. It leaves out what is empty.
func section(title string, pairs ...string) string {
	text := "[" + title + "]\n"
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			text += fmt.Sprintf("%s = %q\n", pair[0], pair[1])
		}
	}
	return text
}

// groups gives the autoscaler the file's groups, or else has it find those that tags describes.
func (s site) groups(tags string, name func(spec.ScalingGroup) string) spec.Args {
	if len(s.Autoscaler.Groups) == 0 {
		return flags("node-group-auto-discovery", tags)
	}
	args := spec.Args{}
	for _, g := range s.Autoscaler.Groups {
		args["nodes"] = append(args["nodes"], fmt.Sprintf("%d:%d:%s", g.Min, g.Max, cmp.Or(name(g), g.Name)))
	}
	return args
}
