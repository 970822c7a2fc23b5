package source

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/spec"
)

// Object is an object, and where it was written.
type Object struct {
	*unstructured.Unstructured
	File string
	Line int
}

// IsLocal reports whether a location is on the workstation.
func IsLocal(l spec.Location) bool { return filepath.IsAbs(string(l)) }

// Problems gives err as mistakes in files. One that names no file is put down to file.
func Problems(file string, err error) spec.Errors {
	if problems, ok := errors.AsType[spec.Errors](err); ok || err == nil {
		return problems
	}
	return spec.Errors{{File: file, Message: err.Error()}}
}

// OrNil makes an error of problems, if there are any.
func OrNil(problems spec.Errors) error {
	if len(problems) == 0 {
		return nil
	}
	return problems
}

// ReadManifests reads a local file, or those in and under a folder. Its error is a [spec.Errors].
func ReadManifests(d spec.Download) ([]Object, error) {
	root := string(d.URL)
	if d.SHA256+d.SHA512 != "" {
		if _, err := new(artifact.Cache).GetSource(context.Background(), artifact.Source{URL: root, SHA256: d.SHA256, SHA512: d.SHA512}, nil); err != nil {
			return nil, problem(root, 0, "%v", errors.Unwrap(err))
		}
	}
	files, err := manifestFiles(root)
	if err != nil {
		return nil, err
	}
	var all []Object
	var problems spec.Errors
	for _, file := range files {
		objects, err := readManifest(file, file)
		all, problems = append(all, objects...), append(problems, Problems(file, err)...)
	}
	// Taking this for "no objects" would delete those that it had.
	if len(all)+len(problems) == 0 {
		return nil, problem(root, 0, "holds no objects; fill it, or take it out of manifests")
	}
	return all, OrNil(problems)
}

func manifestFiles(root string) (files []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil //nolint:nilerr // reading it gives the same error
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		if err != nil {
			return fileProblem(path, err)
		}
		switch base := strings.ToLower(entry.Name()); {
		case name == ".":
		case strings.HasPrefix(base, ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(base, ".") || entry.IsDir():
		case base == "kustomization.yaml" || base == "kustomization.yml":
			return problem(path, 0, "Slipway does not run Kustomize; list the output of kustomize build instead")
		case base == "chart.yaml" && entry.Name() != base:
			return problem(path, 0, "this folder is a Helm chart; give it as chart, not under manifests")
		case slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(base)):
			files = append(files, path)
		}
		return nil
	})
	return files, err
}

func readManifest(shown, path string) ([]Object, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	docs, err := documents(shown, data)
	if err != nil {
		return nil, err
	}
	var all []Object
	var problems spec.Errors
	for _, doc := range docs {
		objects, err := Decode(doc.json)
		for _, o := range objects {
			all, err = append(all, Object{o, shown, doc.line}), cmp.Or(err, check(o))
		}
		if err != nil {
			problems = append(problems, spec.Problem{File: shown, Line: doc.line, Message: err.Error()})
		}
	}
	return all, OrNil(problems)
}

// Decode reads one JSON value: an object, a list of them in either form, or null.
func Decode(data []byte) ([]*unstructured.Unstructured, error) {
	var value any
	if err := json.Unmarshal(data, &value); err != nil || value == nil {
		return nil, err
	}
	return flatten(value)
}

func flatten(value any) (all []*unstructured.Unstructured, _ error) {
	items, isList := value.([]any)
	if fields, ok := value.(map[string]any); ok {
		o := &unstructured.Unstructured{Object: fields}
		_, hasItems := fields["items"]
		if !hasItems || !strings.HasSuffix(o.GetKind(), "List") {
			return append(all, o), checkType(o)
		}
		if items, isList = fields["items"].([]any); fields["items"] == nil {
			return nil, nil
		}
	}
	if !isList {
		return nil, errors.New("this is not a Kubernetes object, which has apiVersion, kind and metadata")
	}
	for i, item := range items {
		objects, err := flatten(item)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

func checkType(o *unstructured.Unstructured) error {
	switch version, err := schema.ParseGroupVersion(o.GetAPIVersion()); {
	case o.GetKind() == "":
		return errors.New("this object has no kind")
	case err != nil || version.Version == "":
		return fmt.Errorf("this %s needs an apiVersion, such as v1 or apps/v1", o.GetKind())
	}
	return nil
}

// check finds what the API would refuse late, or with a secret in its answer.
func check(o *unstructured.Unstructured) error {
	if o.GetName() == "" {
		return fmt.Errorf("this %s needs a metadata.name, as text", o.GetKind())
	}
	if namespace, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", "namespace"); namespace != nil && namespace != any(o.GetNamespace()) {
		return fmt.Errorf("%s %s: metadata.namespace is not text; put quotes around it", o.GetKind(), o.GetName())
	}
	texts := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	if IsSecret(o) || o.GetKind() == "ConfigMap" && o.GetAPIVersion() == "v1" {
		texts = append(texts, []string{"data"}, []string{"stringData"})
	}
	for _, path := range texts {
		field, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
		entries, isMap := field.(map[string]any)
		at := fmt.Sprintf("%s %s: %s", o.GetKind(), o.GetName(), strings.Join(path, "."))
		if field != nil && !isMap {
			return fmt.Errorf("%s must be a mapping", at)
		}
		for key, value := range entries {
			text, isText := value.(string)
			if value != nil && !isText {
				return fmt.Errorf("%s.%s is not text; put quotes around it", at, key)
			}
			if _, err := base64.StdEncoding.DecodeString(text); err != nil && IsSecret(o) && path[0] == "data" {
				return fmt.Errorf("%s.%s is not base64; plain text goes under stringData", at, key)
			}
		}
	}
	return nil
}

// IsSecret reports whether o is a Secret.
func IsSecret(o *unstructured.Unstructured) bool {
	return o.GetKind() == "Secret" && o.GetAPIVersion() == "v1"
}
