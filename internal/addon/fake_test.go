package addon

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/survey"
)

// fakeAPI is an API server behind a machine's link. An apply replaces the whole object. Workloads
// are ready at once, and Jobs complete, unless stuck names them.
type fakeAPI struct {
	survey.Link

	mu sync.Mutex
	// objects is keyed by RESOURCE/NAMESPACE/NAME.
	objects map[string]*unstructured.Unstructured
	// requests has each as METHOD KEY.
	requests []string
	stuck    map[string]bool
	// intercept may answer a request with an error of the API's or of the link's.
	intercept func(request string) error
}

type fakeKind struct {
	groupVersion, resource, kind string
	namespaced                   bool
}

func (f *fakeAPI) kinds() []fakeKind {
	all := []fakeKind{
		{"v1", "namespaces", "Namespace", false},
		{"v1", "secrets", "Secret", true},
		{"v1", "configmaps", "ConfigMap", true},
		{"v1", "pods", "Pod", true},
		{"v1", "persistentvolumeclaims", "PersistentVolumeClaim", true},
		{"apps/v1", "deployments", "Deployment", true},
		{"batch/v1", "jobs", "Job", true},
		{"rbac.authorization.k8s.io/v1", "clusterroles", "ClusterRole", false},
		{"apiextensions.k8s.io/v1", "customresourcedefinitions", "CustomResourceDefinition", false},
	}
	if f.objects["customresourcedefinitions//widgets.example.com"] != nil {
		all = append(all, fakeKind{"example.com/v1", "widgets", "Widget", true})
	}
	return all
}

func (f *fakeAPI) RoundTrip(req *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	answer, err := f.serve(req)
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	if refusal, ok := err.(apierrors.APIStatus); ok {
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.WriteHeader(int(status.Code))
		answer = status
	} else if err != nil {
		return nil, err
	}
	if text, ok := answer.(string); ok {
		_, err = w.WriteString(text)
	} else {
		err = json.NewEncoder(w).Encode(answer)
	}
	return w.Result(), err
}

func (f *fakeAPI) discovery(path string) any {
	resources, groups := metav1.APIResourceList{}, metav1.APIGroupList{}
	for _, k := range f.kinds() {
		if path == "api/"+k.groupVersion || path == "apis/"+k.groupVersion {
			resources.GroupVersion = k.groupVersion
			resources.APIResources = append(resources.APIResources, metav1.APIResource{Name: k.resource, Kind: k.kind, Namespaced: k.namespaced})
		}
		if group, v, ok := strings.Cut(k.groupVersion, "/"); ok {
			groups.Groups = append(groups.Groups, metav1.APIGroup{Name: group, Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: k.groupVersion, Version: v}}})
		}
	}
	switch {
	case path == "version":
		return version.Info{GitVersion: "v1.34.3"}
	case path == "api":
		return metav1.APIVersions{Versions: []string{"v1"}}
	case path == "apis":
		return groups
	case resources.GroupVersion != "":
		return resources
	}
	return nil
}

func (f *fakeAPI) serve(req *http.Request) (any, error) {
	path := strings.TrimPrefix(req.URL.Path, op.KubePath+"/")
	if answer := f.discovery(path); answer != nil {
		f.requests = append(f.requests, "GET "+path)
		return answer, nil
	}
	_, path, _ = strings.Cut(path, "/v1/")
	parts, namespace := strings.Split(path, "/"), ""
	if parts[0] == "namespaces" && len(parts) > 2 {
		parts, namespace = parts[2:], parts[1]
	}
	parts = append(parts, "", "")
	body := &unstructured.Unstructured{}
	if req.Body != nil {
		data, _ := io.ReadAll(req.Body)
		if err := json.NewDecoder(bytes.NewReader(data)).Decode(&body.Object); err == nil && body.GetKind() != "" {
			_ = body.UnmarshalJSON(data)
		}
	}
	if req.Method == http.MethodPost {
		parts[1] = body.GetName()
	}
	key := parts[0] + "/" + namespace + "/" + parts[1]
	f.requests = append(f.requests, req.Method+" "+key)
	if f.intercept != nil {
		if err := f.intercept(req.Method + " " + key); err != nil {
			return nil, err
		}
	}
	live, resource := f.objects[key], schema.GroupResource{Resource: parts[0]}
	switch {
	case parts[2] == "log":
		return "no database at hunter2-secret\n", nil
	case parts[1] == "":
		return f.list(req, parts[0], namespace), nil
	case req.Method == http.MethodPost && live != nil:
		return nil, apierrors.NewAlreadyExists(resource, parts[1])
	case req.Header.Get("Content-Type") == "application/merge-patch+json":
		live.SetLabels(labels.Merge(live.GetLabels(), body.GetLabels()))
	case req.Method == http.MethodPost || req.Method == http.MethodPatch || req.Method == http.MethodPut && live != nil:
		if namespace != "" && f.objects["namespaces//"+namespace] == nil {
			return nil, apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, namespace)
		}
		body.SetNamespace(namespace)
		live, f.objects[key] = body, body
	case live == nil:
		return nil, apierrors.NewNotFound(resource, parts[1])
	case req.Method == http.MethodDelete:
		delete(f.objects, key)
		return metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess}, nil
	}
	return f.withStatus(live), nil
}

func (f *fakeAPI) withStatus(o *unstructured.Unstructured) map[string]any {
	status := map[string]string{
		"CustomResourceDefinition": `{"conditions": [{"type": "Established", "status": "True"}]}`,
		"Job":                      `{"conditions": [{"type": "Complete", "status": "True"}]}`,
		"Deployment": `{"replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
			"conditions": [{"type": "Available", "status": "True"}]}`,
	}[o.GetKind()]
	fields := maps.Clone(o.Object)
	if status != "" && !f.stuck[o.GetName()] {
		fields["status"] = json.RawMessage(status)
	}
	return fields
}

func (f *fakeAPI) list(req *http.Request, resource, namespace string) any {
	selector, _ := labels.Parse(req.URL.Query().Get("labelSelector"))
	secretType, byType := strings.CutPrefix(req.URL.Query().Get("fieldSelector"), "type=")
	namesOnly := strings.Contains(req.Header.Get("Accept"), "PartialObjectMetadataList")
	items := []any{}
	for _, key := range slices.Sorted(maps.Keys(f.objects)) {
		o := f.objects[key]
		if strings.HasPrefix(key, resource+"/") && (namespace == "" || o.GetNamespace() == namespace) &&
			selector.Matches(labels.Set(o.GetLabels())) && (!byType || o.Object["type"] == secretType) {
			items = append(items, o.Object)
		}
	}
	list := map[string]any{"items": items}
	if namesOnly {
		list["apiVersion"], list["kind"] = "meta.k8s.io/v1", "PartialObjectMetadataList"
	}
	return list
}

// add stores an object that is given as JSON.
func (f *fakeAPI) add(key, format string, args ...any) {
	o := &unstructured.Unstructured{}
	if err := o.UnmarshalJSON(fmt.Appendf(nil, format, args...)); err != nil {
		panic(err)
	}
	parts := strings.Split(key, "/")
	o.SetNamespace(parts[1])
	o.SetName(parts[2])
	f.objects[key] = o
}

// writes gives the requests that change something, but for those of the record.
func (f *fakeAPI) writes() []string {
	return slices.DeleteFunc(slices.Clone(f.requests), func(r string) bool { return strings.HasPrefix(r, "GET") || strings.Contains(r, recordPrefix) })
}
