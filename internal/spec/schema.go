package spec

import (
	"bytes"
	_ "embed"
)

//go:generate go run ./gen

//go:embed schema.json
var schema []byte

// Schema gives the JSON Schema of the cluster file, for editors. Load checks more than it can say.
func Schema() ([]byte, error) { return bytes.Clone(schema), nil }
