package nodes

import (
	"bytes"
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/yaml"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/survey"
)

// Access is the rights of slipway-node's service: to read Nodes, and to hold one Lease.
type Access struct {
	RoutesRole     *rbac.ClusterRoleApplyConfiguration
	RoutesBinding  *rbac.ClusterRoleBindingApplyConfiguration
	AddressRole    *rbac.RoleApplyConfiguration
	AddressBinding *rbac.RoleBindingApplyConfiguration
}

// NewAccess returns the objects.
func NewAccess() Access {
	group := func(name string) *rbac.SubjectApplyConfiguration {
		return rbac.Subject().WithAPIGroup(rbacv1.GroupName).WithKind(rbacv1.GroupKind).WithName(name)
	}
	role := func(kind, name string) *rbac.RoleRefApplyConfiguration {
		return rbac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind(kind).WithName(name)
	}
	leases := func() *rbac.PolicyRuleApplyConfiguration {
		return rbac.PolicyRule().WithAPIGroups("coordination.k8s.io").WithResources("leases")
	}
	return Access{
		RoutesRole: rbac.ClusterRole(host.RoutesGroup).WithRules(
			rbac.PolicyRule().WithAPIGroups("").WithResources("nodes").WithVerbs("list", "watch")),
		RoutesBinding: rbac.ClusterRoleBinding(host.RoutesGroup).
			WithSubjects(group(host.RoutesGroup)).WithRoleRef(role("ClusterRole", host.RoutesGroup)),
		// RBAC can't limit create to a name.
		AddressRole: rbac.Role(host.AddressGroup, metav1.NamespaceSystem).WithRules(
			leases().WithVerbs("create"), leases().WithResourceNames(op.AddressLease).WithVerbs("get", "update")),
		AddressBinding: rbac.RoleBinding(host.AddressGroup, metav1.NamespaceSystem).
			WithSubjects(group(host.AddressGroup)).WithRoleRef(role("Role", host.AddressGroup)),
	}
}

// CreateLease makes the API address's Lease, free. Candidates that find none must wait, as it may
// have been deleted from under a holder.
func CreateLease(ctx context.Context, kube survey.Kube) error {
	_, err := kube.Leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: op.AddressLease}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Render emits them as one manifest.
func (a Access) Render(emit func(name string, content []byte) error) error {
	var documents [][]byte
	for _, object := range a.Objects() {
		text, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		documents = append(documents, text)
	}
	return emit("manifests/slipway-node.yaml", bytes.Join(documents, []byte("---\n")))
}

// Objects lists them.
func (a Access) Objects() []any {
	return []any{a.RoutesRole, a.RoutesBinding, a.AddressRole, a.AddressBinding}
}

// Apply creates or updates them.
func (a Access) Apply(ctx context.Context, kube survey.Kube) error {
	options := metav1.ApplyOptions{FieldManager: "slipway", Force: true}
	if _, err := kube.RBAC.Roles(metav1.NamespaceSystem).Apply(ctx, a.AddressRole, options); err != nil {
		return err
	}
	if _, err := kube.RBAC.RoleBindings(metav1.NamespaceSystem).Apply(ctx, a.AddressBinding, options); err != nil {
		return err
	}
	if _, err := kube.RBAC.ClusterRoles().Apply(ctx, a.RoutesRole, options); err != nil {
		return err
	}
	_, err := kube.RBAC.ClusterRoleBindings().Apply(ctx, a.RoutesBinding, options)
	return err
}
