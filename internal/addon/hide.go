package addon

import (
	"cmp"
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway.dev/slipway/internal/addon/source"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// Reveal gives a secret's value, or a mask.
type Reveal = func(spec.Secret) ([]byte, error)

const mask = "(secret)"

// Mask is the Reveal for what is only shown.
func Mask(spec.Secret) ([]byte, error) { return []byte(mask), nil }

// hider keeps secrets out of text that others wrote: the API, a template and a pod may all repeat a value.
type hider struct {
	mu sync.Mutex
	// forms has the longest first, so that no part of one is left standing.
	forms []string
}

func (h *hider) learn(secret string) {
	// Hiding anything shorter would garble the text, and give the value away by that.
	const shortest = 4
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, value := range append(strings.Split(secret, "\n"), secret, strings.TrimSpace(secret)) {
		if len(value) >= shortest && value != mask {
			quoted := strconv.Quote(value)
			h.forms = append(h.forms, value, quoted[1:len(quoted)-1], strings.Join(strings.Fields(value), " "), base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
	h.forms = slices.DeleteFunc(h.forms, func(form string) bool { return len(strings.TrimSpace(form)) < shortest })
	slices.SortFunc(h.forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	h.forms = slices.Compact(h.forms)
}

// learnFrom learns the values of the Secrets among objects.
func (h *hider) learnFrom(objects []*unstructured.Unstructured) {
	for _, o := range objects {
		if !source.IsSecret(o) {
			continue
		}
		plain, _, _ := unstructured.NestedNullCoercingStringMap(o.Object, "stringData")
		for _, value := range plain {
			h.learn(value)
		}
		encoded, _, _ := unstructured.NestedNullCoercingStringMap(o.Object, "data")
		for _, value := range encoded {
			decoded, _ := base64.StdEncoding.DecodeString(value)
			h.learn(string(decoded))
		}
	}
}

func (h *hider) watch(reveal Reveal) Reveal {
	return func(s spec.Secret) ([]byte, error) {
		value, err := reveal(s)
		h.learn(string(value))
		return value, err
	}
}

func (h *hider) text(s string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, form := range h.forms {
		s = strings.ReplaceAll(s, form, mask)
	}
	return s
}

func (h *hider) error(err error) error {
	if err == nil || errors.Is(err, op.ErrLost) {
		return err
	}
	hidden := errors.New(h.text(err.Error()))
	failure, ok := errors.AsType[*plan.Failure](err)
	if !ok {
		return hidden
	}
	clean := &plan.Failure{Err: hidden, Fix: failure.Fix}
	for _, line := range failure.Log {
		clean.Log = append(clean.Log, h.text(line))
	}
	return clean
}

// masked gives a Secret without its values, and any other object as it is.
func masked(o *unstructured.Unstructured) *unstructured.Unstructured {
	if !source.IsSecret(o) {
		return o
	}
	o = o.DeepCopy()
	unstructured.RemoveNestedField(o.Object, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
	for _, field := range []string{"data", "stringData"} {
		values, _ := o.Object[field].(map[string]any)
		for key := range values {
			values[key] = mask
		}
	}
	return o
}
