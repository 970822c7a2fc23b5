// Package api applies, awaits and deletes objects of any kind. Each call is one try: its error is a
// *plan.Failure if another try can't help.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"slipway.dev/slipway/internal/plan"
)

// FieldManager owns every field that an add-on sets.
const FieldManager = "slipway"

// Client talks to one API server.
type Client struct {
	Config    *rest.Config
	Core      coreclient.CoreV1Interface
	Metadata  metadata.Interface
	Discovery discovery.CachedDiscoveryInterface

	dynamic dynamic.Interface
	mapper  *restmapper.DeferredDiscoveryRESTMapper
}

// New contacts nothing. It panics on a malformed configuration.
func New(config *rest.Config) *Client {
	config = rest.CopyConfig(config)
	config.ContentType = "application/json"
	cached := memory.NewMemCacheClient(discovery.NewDiscoveryClientForConfigOrDie(config))
	return &Client{
		Config: config, Core: coreclient.NewForConfigOrDie(config), Metadata: metadata.NewForConfigOrDie(config), Discovery: cached,
		dynamic: dynamic.NewForConfigOrDie(config), mapper: restmapper.NewDeferredDiscoveryRESTMapper(cached),
	}
}

// Ref names an object.
type Ref struct {
	Group   string `json:"group,omitempty"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
	// Resource is empty until the API has known the kind. Till then, an object that has no namespace may have a Namespace.
	Resource  string `json:"resource,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefOf names o, which is in namespace unless it names another.
func RefOf(o *unstructured.Unstructured, namespace string) Ref {
	kind := o.GroupVersionKind()
	return Ref{Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Namespace: cmp.Or(o.GetNamespace(), namespace), Name: o.GetName()}
}

func (r Ref) String() string { return r.Kind + " " + r.Name }

// Same reports whether both name one object, in whatever version.
func (r Ref) Same(o Ref) bool {
	return r.Name == o.Name && r.Kind == o.Kind && r.Group == o.Group && (r.Namespace == o.Namespace || r.Namespace == "" || o.Namespace == "")
}

// Is reports whether r is of one of the kinds, each given as Kind.group.
func (r Ref) Is(kinds ...string) bool {
	for _, kind := range kinds {
		if name, group, _ := strings.Cut(kind, "."); name == r.Kind && group == r.Group {
			return true
		}
	}
	return false
}

// Kinds that get special treatment, for [Ref.Is].
const (
	CRD       = "CustomResourceDefinition.apiextensions.k8s.io"
	Namespace = "Namespace"
	Job       = "Job.batch"
	Pod       = "Pod"
	Claim     = "PersistentVolumeClaim"
	Volume    = "PersistentVolume"
)

// BuiltIn reports whether r's group is one of Kubernetes's own.
func (r Ref) BuiltIn() bool { return scheme.Scheme.IsGroupRegistered(r.Group) }

// GVR is the resource that r is one of.
func (r Ref) GVR() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Resource}
}

// Resolve fills in the resource, and drops a namespace that the kind has no use for. If r's version
// is not served, the result has one that is.
func (c *Client) Resolve(r Ref) (Ref, error) {
	kind := schema.GroupKind{Group: r.Group, Kind: r.Kind}
	mapping, err := c.mapper.RESTMapping(kind, r.Version)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset()
		if mapping, err = c.mapper.RESTMapping(kind, r.Version); meta.IsNoMatchError(err) {
			mapping, err = c.mapper.RESTMapping(kind)
		}
	}
	if err != nil {
		return r, err
	}
	r.Version, r.Resource = mapping.Resource.Version, mapping.Resource.Resource
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		r.Namespace = ""
	}
	return r, nil
}

func (c *Client) at(r Ref) dynamic.ResourceInterface {
	return c.dynamic.Resource(r.GVR()).Namespace(r.Namespace)
}

// Get gives nil if there is no such object, or no such kind.
func (c *Client) Get(ctx context.Context, r Ref) (o *unstructured.Unstructured, err error) {
	if r, err = c.Resolve(r); err == nil {
		o, err = c.at(r).Get(ctx, r.Name, metav1.GetOptions{})
	}
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return nil, nil
	}
	return o, Classify(r.String(), err)
}

// Apply makes the fields of o, which r names, Slipway's.
func (c *Client) Apply(ctx context.Context, r Ref, o *unstructured.Unstructured) error {
	served, err := c.Resolve(r)
	if meta.IsNoMatchError(err) || err == nil && served.Version != r.Version {
		err = fmt.Errorf("%s: the cluster has no kind %s in %s", r, r.Kind, o.GetAPIVersion())
		if r.BuiltIn() {
			return &plan.Failure{Err: err, Fix: "Correct its kind or apiVersion, then apply again."}
		}
		return err
	} else if err != nil {
		return err
	}
	o = o.DeepCopy()
	o.SetNamespace(served.Namespace)
	// The output of kubectl get has these, and an apply with them would fail.
	for _, field := range []string{"managedFields", "resourceVersion", "uid", "creationTimestamp"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	body, err := o.MarshalJSON()
	if err != nil {
		return &plan.Failure{Err: fmt.Errorf("%s: %w", r, err)}
	}
	live, err := c.at(served).Patch(ctx, r.Name, types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: FieldManager, Force: new(true), FieldValidation: metav1.FieldValidationStrict})
	if err == nil && live.GetDeletionTimestamp() != nil {
		return fmt.Errorf("%s is still being deleted", r)
	}
	return Classify(r.String(), err)
}

// Delete deletes live, which r names, unless it has changed since it was read.
func (c *Client) Delete(ctx context.Context, r Ref, live *unstructured.Unstructured) (err error) {
	if r, err = c.Resolve(r); err == nil {
		err = c.at(r).Delete(ctx, r.Name, metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationBackground),
			Preconditions:     &metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())},
		})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return Classify(r.String(), err)
}

var clash = regexp.MustCompile(`(?s)denied the request.*(overlaps|already defined|duplicate)|already allocated`)

// Clashes reports whether an object was refused because another has its address, port or host name.
func Clashes(err error) bool {
	return errors.As(err, new(*plan.Failure)) && clash.MatchString(err.Error())
}

// Classify names what an error is about, and makes a *plan.Failure of one that is the request's own fault.
func Classify(about string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s: %w", about, err)
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case !errors.As(err, new(*apierrors.StatusError)):
		return err
	case says("denied the request"), says("failed to create typed patch object"): // a field that the kind lacks is a 500
	case says("failed calling webhook"), says("error looking up service account"), says("not yet ready"),
		apierrors.HasStatusCause(err, "NamespaceTerminating"):
		return err
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err), apierrors.IsRequestEntityTooLargeError(err):
	default:
		return err
	}
	if says("field is immutable") {
		return &plan.Failure{Err: err, Fix: "Undo that change, or delete the object yourself, then apply again."}
	}
	return &plan.Failure{Err: err, Fix: "Correct the add-on's values or manifests, then apply again."}
}
