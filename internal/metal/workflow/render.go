package workflow

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// maxRendered is Tinkerbell's limit.
const maxRendered = 256 << 10

// noValue is what text/template prints for a key that index didn't find.
const noValue = "<no value>"

func (t workflowText) render(m Machine) (string, error) {
	data, err := variables(m)
	if err != nil {
		return "", err
	}
	parsed, err := template.New("workflow").Option("missingkey=error").Funcs(sprig.HermeticTxtFuncMap()).Funcs(template.FuncMap{
		"toYaml":                toYAML,
		"fromYaml":              fromYAML,
		"formatPartition":       formatPartition,
		"netmaskToPrefixLength": prefixLength,
		"netmaskToCIDR":         prefixLength, // its name in EKS Anywhere
	}).Parse(t.text)
	if err != nil {
		return "", t.templateError(err)
	}
	var out boundedText
	if err := parsed.Execute(&out, data); err != nil {
		return "", t.templateError(err)
	}
	if before, _, found := strings.Cut(out.text.String(), noValue); found && !strings.Contains(t.text, noValue) {
		return "", lineError{t.fileLine(strings.Count(before, "\n") + 1), "an expression near this line has no value; set the key, or add `| default`"}
	}
	return out.text.String(), nil
}

var (
	templateErrorForm = regexp.MustCompile(`(?s)^template: workflow:(\d+)(?::\d+)?: (?:executing "[^"]*" at <(.*?)>: )?(.*)$`)
	missingField      = regexp.MustCompile(`^can't evaluate field (\w+) in type .*`)
	missingKey        = regexp.MustCompile(`^map has no entry for key (".*")`)
)

func (t workflowText) templateError(err error) error {
	parts := templateErrorForm.FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	line, _ := strconv.Atoi(parts[1])
	expression, text := parts[2], parts[3]
	advice := "; check its spelling, or give it in the machine's values and use that"
	text = missingField.ReplaceAllString(text, "there is no field $1"+advice)
	text = missingKey.ReplaceAllString(text, "there is no key $1"+advice)
	if expression != "" {
		text = expression + ": " + text
	}
	return lineError{t.fileLine(line), text}
}

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxRendered {
		return 0, fmt.Errorf("it renders to more than %d KiB; put large files in an archive for archive2disk", maxRendered>>10)
	}
	return b.text.Write(p)
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func fromYAML(text string) (value any, err error) {
	if text == "" {
		return nil, errors.New("the text is empty")
	}
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

func prefixLength(netmask string) (string, error) {
	ip := net.ParseIP(netmask)
	if v4 := ip.To4(); v4 != nil {
		ip = v4
	}
	ones, bits := net.IPMask(ip).Size()
	if bits == 0 {
		return "", fmt.Errorf("%q is not a netmask, such as 255.255.255.0", netmask)
	}
	return strconv.Itoa(ones), nil
}
