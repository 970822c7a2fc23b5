// Gen writes the cluster file's JSON Schema and reference page from the types in package spec.
// Run it with go generate ./internal/spec.
package main

import (
	"log"
	"os"
	"path/filepath"
)

func main() {
	files, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	for path, content := range files {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate gives each generated file by its path. dir is the folder of package spec.
func generate(dir string) (map[string][]byte, error) {
	docs, err := readComments(dir)
	if err != nil {
		return nil, err
	}
	schema, err := buildSchema(docs)
	if err != nil {
		return nil, err
	}
	page, err := buildReference(docs)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{
		filepath.Join(dir, "schema.json"):                schema,
		filepath.Join(dir, "../../docs/cluster-file.md"): page,
	}, nil
}
