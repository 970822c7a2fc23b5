package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"slipway.dev/slipway/internal/spec"
)

//go:embed head.md
var head string

var markdown = strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;", "~", `\~`)

// reference writes one table for each struct, in the order that they are first mentioned.
type reference struct {
	bytes.Buffer
	docs  comments
	queue []reflect.Type
}

func buildReference(docs comments) ([]byte, error) {
	page := reference{docs: docs, queue: []reflect.Type{reflect.TypeFor[spec.Cluster]()}}
	t, err := template.New("head").Parse(head)
	if err != nil {
		return nil, err
	}
	limits := map[string]int{
		"MiB": spec.MaxBytes >> 20, "Depth": spec.MaxDepth,
		"Millions": spec.MaxValues / 1e6, "ExpandedMiB": spec.MaxExpandedBytes >> 20,
	}
	if err := t.Execute(&page, limits); err != nil {
		return nil, err
	}
	for i := 0; i < len(page.queue); i++ {
		if err := page.table(page.queue[i]); err != nil {
			return nil, err
		}
	}
	return page.Bytes(), nil
}

func (p *reference) table(t reflect.Type) error {
	p.WriteString("\n### " + t.Name() + "\n\n")
	if short, ok := reflect.Zero(t).Interface().(spec.Abbreviated); ok {
		p.WriteString("A value alone is short for `{" + short.ShortField() + ": VALUE}`.\n\n")
	}
	p.WriteString("| Field | Value | Meaning |\n|---|---|---|\n")
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		doc := p.docs.of(t, f.Name)
		switch {
		case f.Anonymous:
			p.WriteString("| ... | | All fields of " + p.word(f.Type) + ". |\n")
		case name == "":
		case doc == "":
			return fmt.Errorf("%s.%s needs a doc comment", t.Name(), f.Name)
		default:
			if options == "" {
				doc = "Required. " + doc
			}
			word := p.word(f.Type)
			if least, most, ok := spec.Bounds(f); ok {
				word = fmt.Sprintf("%d to %d", least, most)
			}
			p.WriteString("| `" + name + "` | " + word + " | " + markdown.Replace(doc) + " |\n")
		}
	}
	return nil
}

// word describes a type, and queues the table of a struct.
func (p *reference) word(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if l, ok := leaves[t]; ok {
		return l.word
	}
	if enum, ok := reflect.Zero(t).Interface().(spec.Enum); ok {
		return "`" + strings.Join(enum.Values(), "`, `") + "`"
	}
	switch t.Kind() {
	case reflect.Slice:
		return "list of " + p.word(t.Elem())
	case reflect.Map:
		return "mapping of " + p.word(t.Elem())
	}
	if !slices.Contains(p.queue, t) {
		p.queue = append(p.queue, t)
	}
	return "[" + t.Name() + "](#" + strings.ToLower(t.Name()) + ")"
}
