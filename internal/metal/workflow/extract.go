package workflow

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// workflowText is a workflow document that has yet to be rendered.
type workflowText struct {
	text string
	// fileLine gives the line of the file from which a line of text came.
	fileLine func(int) int
}

// object is as much of a Kubernetes object as it takes to find the workflow.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct{ Data, Template yaml.Node }
	Items    []object
}

// objectKey tells Kubernetes objects from a bare workflow, which needn't be YAML until it is rendered.
var objectKey = regexp.MustCompile(`(?m)^["']?(apiVersion|kind)["']?[ \t]*:`)

func extract(file []byte) (workflowText, error) {
	text, err := decodeText(file)
	if err != nil {
		return workflowText{}, err
	}
	bare := workflowText{text, func(line int) int { return line }}
	objects, err := decodeAll[object](text)
	if err != nil && objectKey.MatchString(text) {
		return workflowText{}, bare.yamlError(err, "")
	}
	var templates []object
	var names, kinds []string
	for i := 0; i < len(objects); i++ {
		o := objects[i]
		objects = append(objects, o.Items...)
		if o.Kind == "Template" || o.Kind == "TinkerbellTemplateConfig" {
			templates, names = append(templates, o), append(names, o.Metadata.Name)
		} else if o.Kind != "" || !o.Spec.Data.IsZero() || !o.Spec.Template.IsZero() {
			kinds = append(kinds, cmp.Or(o.Kind, "an object with no kind"))
		}
	}
	switch {
	case len(templates) > 1:
		return workflowText{}, fmt.Errorf("it holds %d templates (%s); put the one to use in a file of its own", len(names), strings.Join(names, ", "))
	case len(templates) == 1 && templates[0].Kind == "Template":
		return fromData(templates[0].Spec.Data)
	case len(templates) == 1:
		return fromTree(&templates[0].Spec.Template)
	case len(kinds) > 0:
		return workflowText{}, fmt.Errorf("it holds %s, but no Template or TinkerbellTemplateConfig", strings.Join(kinds, ", "))
	}
	return bare, nil
}

// decodeText gives UTF-8 with Unix line ends, so that no carriage return gets into a script.
func decodeText(file []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), file)
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", lineError{i + 1, "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return text, nil
}

// decodeAll leaves out empty documents.
func decodeAll[T any](text string) ([]T, error) {
	var all []T
	for d := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc *T
		if err := d.Decode(&doc); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		if doc != nil {
			all = append(all, *doc)
		}
	}
}

func fromData(data yaml.Node) (workflowText, error) {
	if data.Kind != yaml.ScalarNode || data.Value == "" {
		return workflowText{}, errors.New("the Template's spec.data must hold the workflow as text, as after `data: |`")
	}
	return workflowText{data.Value, func(line int) int {
		if data.Style&yaml.LiteralStyle == 0 {
			return data.Line
		}
		return data.Line + line
	}}, nil
}

// fromTree writes the tree as text with EKS Anywhere's indentation, on which nindent's result depends.
func fromTree(tree *yaml.Node) (workflowText, error) {
	if tree.Kind != yaml.MappingNode {
		return workflowText{}, errors.New("the TinkerbellTemplateConfig's spec.template must hold the workflow's fields")
	}
	original := flatten(tree)
	literal := map[*yaml.Node]bool{}
	for _, n := range original {
		literal[n] = n.Style&yaml.LiteralStyle != 0
		n.Style, n.HeadComment, n.LineComment, n.FootComment = 0, "", "", ""
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	var written yaml.Node
	if err := errors.Join(encoder.Encode(tree), encoder.Close(), yaml.Unmarshal(text.Bytes(), &written)); err != nil {
		return workflowText{}, fmt.Errorf("spec.template: %w", err)
	}
	return workflowText{text.String(), func(line int) int {
		found := tree.Line
		for i, n := range flatten(written.Content[0]) {
			if n.Line > line || i >= len(original) {
				break
			}
			if found = original[i].Line; literal[original[i]] {
				found += line - n.Line
			}
		}
		return found
	}}, nil
}

// flatten lists n and all below it, in the order of the text.
func flatten(n *yaml.Node) []*yaml.Node {
	all := []*yaml.Node{n}
	for _, child := range n.Content {
		all = append(all, flatten(child)...)
	}
	return all
}
