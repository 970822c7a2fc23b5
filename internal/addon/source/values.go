package source

import (
	"encoding/json"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// ReadValues reads a values file. As in Helm, a later document wins. Its error is a [spec.Errors].
func ReadValues(path string) (map[string]any, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	docs, err := documents(path, data)
	if err != nil {
		return nil, err
	}
	values := map[string]any{}
	for _, doc := range docs {
		var layer map[string]any
		if json.Unmarshal(doc.json, &layer) != nil {
			return nil, problem(path, doc.line, "values must be a mapping, as in replicas: 2")
		}
		values = loader.MergeMaps(values, layer)
	}
	return values, nil
}
