// Package source reads what add-ons are made of: manifests, values files and charts.
package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"slipway.dev/slipway/internal/spec"
)

// document is one of a file's YAML documents or JSON values.
type document struct {
	line int
	json []byte
}

func problem(file string, line int, format string, args ...any) error {
	return spec.Errors{{File: file, Line: line, Message: fmt.Sprintf(format, args...)}}
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fileProblem(path, err)
	case !info.Mode().IsRegular():
		return nil, problem(path, 0, "is not a regular file")
	case info.Size() > spec.MaxBytes:
		return nil, problem(path, 0, "is larger than %d MiB", spec.MaxBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fileProblem(path, err)
	}
	return data, nil
}

func fileProblem(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return problem(path, 0, "can't be read: %v", err)
}

// documents leaves out those that are empty.
func documents(file string, data []byte) ([]document, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, problem(file, 0, "%v; save it as UTF-8", err)
	}
	// Files that were joined with cat keep their marks.
	data = bytes.ReplaceAll(data, []byte("\n\ufeff"), []byte("\n"))
	if docs, ok := jsonDocuments(data); ok {
		return docs, nil
	}
	var docs []document
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var root yaml.Node
		var value any
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			return docs, nil
		}
		if err == nil {
			err = errors.Join(asKubernetes(&root), root.Decode(&value))
		}
		if err != nil {
			return nil, yamlProblem(file, data, err)
		}
		if value == nil {
			continue
		}
		doc := document{line: root.Content[0].Line}
		if doc.json, err = json.Marshal(value); err != nil {
			return nil, problem(file, doc.line, "this document has a key or a number that JSON can't hold; put quotes around it")
		}
		docs = append(docs, doc)
	}
}

// jsonDocuments reads what YAML can't: values one after another, and some of JSON's escapes.
func jsonDocuments(data []byte) (docs []document, ok bool) {
	line, counted := 1, 0
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil || raw[0] != '{' && raw[0] != '[' {
			return docs, errors.Is(err, io.EOF)
		}
		start := int(decoder.InputOffset()) - len(raw)
		line, counted = line+bytes.Count(data[counted:start], []byte("\n")), start
		docs = append(docs, document{line, raw})
	}
}

// asKubernetes gives scalars the types that kubectl and Helm find: yes and on are true, and dates and keys are text.
func asKubernetes(n *yaml.Node) (err error) {
	var truth bool
	switch tag := n.ShortTag(); {
	case n.Kind != yaml.ScalarNode:
	case tag == "!!timestamp":
		n.Tag = "!!str"
	case tag == "!!str" && n.Style == 0 && n.Decode(&truth) == nil:
		n.Tag, n.Value = "!!bool", strconv.FormatBool(truth)
	}
	for i, child := range n.Content {
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; !isKey {
			err = cmp.Or(err, asKubernetes(child))
		} else if child.Style == 0 && strings.HasPrefix(child.Value, "\u00a0") {
			err = fmt.Errorf("line %d: it is indented with no-break spaces", child.Line)
		} else if child.Kind == yaml.ScalarNode && child.ShortTag() != "!!merge" {
			child.Tag = "!!str"
		}
	}
	return err
}

var yamlLine = regexp.MustCompile(`\bline (\d+): (.*)`)

// pasted finds what a web page leaves in text that was copied from it.
var pasted = regexp.MustCompile("(?m)^```|^[ -]*([\\w./-]+:)?\u00a0")

func yamlProblem(file string, data []byte, err error) error {
	if at := pasted.FindIndex(data); at != nil {
		what := "a no-break space; type a plain one"
		if data[at[0]] == '`' {
			what = "a Markdown fence; delete it"
		}
		return problem(file, 1+bytes.Count(data[:at[0]], []byte("\n")), "this line has %s", what)
	}
	found := yamlLine.FindStringSubmatch(err.Error())
	if found == nil {
		message := strings.TrimPrefix(err.Error(), "yaml: ")
		switch {
		case strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters"):
			message += "; save it as UTF-8"
		case strings.HasPrefix(message, "unknown anchor"): // its name may be a password
			message = "a value begins with * but names no anchor; put quotes around it"
		}
		return problem(file, 0, "%s", message)
	}
	line, _ := strconv.Atoi(found[1])
	message := found[2]
	switch {
	case strings.Contains(message, "already defined"):
		message += "; remove one, or put --- between two documents"
	case strings.Contains(message, "cannot start any token"):
		message += "; indent with spaces, and put quotes around a value that begins with punctuation"
	}
	return problem(file, line, "%s", message)
}
