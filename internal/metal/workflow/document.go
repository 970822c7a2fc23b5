package workflow

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is a rendered workflow. Every scalar is read as text, so that MODE: 0644 stays 0644.
type document struct {
	Version, Name, ID string
	GlobalTimeout     string `yaml:"global_timeout"`
	Tasks             []task
	Unknown           unknownFields `yaml:",inline"`
}

type task struct {
	Name, Worker string
	Environment  map[string]string
	Actions      []action
	Volumes      []string
	Unknown      unknownFields `yaml:",inline"`
}

type action struct {
	Name, Image, Timeout string
	Command              []string
	Environment          map[string]string
	OnTimeout            []string `yaml:"on-timeout"`
	OnFailure            []string `yaml:"on-failure"`
	// These three let a container reach the machine. Built-in actions need none of them.
	Volumes    []string
	PID        string
	Namespaces struct{ Network, PID string }
	Unknown    unknownFields `yaml:",inline"`
}

type unknownFields map[string]yaml.Node

func (t workflowText) parse(rendered string) (document, error) {
	docs, err := decodeAll[document](rendered)
	switch {
	case err != nil && strings.Count(rendered, "\n") != strings.Count(t.text, "\n"):
		return document{}, t.yamlError(err, "near this line, once rendered: ")
	case err != nil:
		return document{}, t.yamlError(err, "")
	case len(docs) == 0:
		return document{}, errors.New("it holds no workflow")
	case len(docs) > 1:
		return document{}, fmt.Errorf("it holds %d YAML documents, and a workflow is one", len(docs))
	}
	return docs[0], nil
}

var (
	yamlErrorForm = regexp.MustCompile(`(?s)^(?:yaml: )?line (\d+): (.*)$`)
	wrongType     = regexp.MustCompile(`(?s)^cannot unmarshal (\S+) .*into (.*)$`)
)

func (t workflowText) yamlError(err error, prefix string) error {
	messages := []string{err.Error()}
	if e, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = e.Errors
	} else if slip := t.findSlip(); slip != nil {
		return append(t.located(messages, prefix), slip)
	}
	return t.located(messages, prefix)
}

// slips are hard to see, and the parser's words for them don't help.
var slips = []struct {
	form *regexp.Regexp
	text string
}{
	{regexp.MustCompile("(?m)^```"), "this Markdown fence is not YAML; remove it"},
	{regexp.MustCompile(`(?m)^ *\t`), "this line is indented with a tab; YAML takes only spaces"},
	{regexp.MustCompile(`(?m)^[ \w-]*:?\x{a0}`), "this line has a no-break space; use an ordinary one"},
}

func (t workflowText) findSlip() error {
	for _, slip := range slips {
		if at := slip.form.FindStringIndex(t.text); at != nil {
			return lineError{t.fileLine(strings.Count(t.text[:at[0]], "\n") + 1), slip.text}
		}
	}
	return nil
}

func (t workflowText) located(messages []string, prefix string) problems {
	var all problems
	for _, message := range messages {
		parts := yamlErrorForm.FindStringSubmatch(message)
		if parts == nil {
			all = append(all, errors.New(message))
			continue
		}
		line, _ := strconv.Atoi(parts[1])
		text := parts[2]
		// The library's words name Go types, and quote the value, which may be a password.
		if types := wrongType.FindStringSubmatch(text); types != nil {
			text = fmt.Sprintf("found %s where %s should be", shapeOf(types[1]), shapeOf(types[2]))
		}
		all = append(all, lineError{t.fileLine(line), prefix + text})
	}
	return all
}

// shapeOf describes a YAML tag or a Go type.
func shapeOf(name string) string {
	switch {
	case name == "!!seq", strings.HasPrefix(name, "[]"):
		return "a list"
	case name == "string", name != "!!map" && strings.HasPrefix(name, "!"):
		return "a single value"
	}
	return "`name: value` pairs"
}
