package spec

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// Taint keeps pods off a Node.
type Taint struct{ Key, Value, Effect string }

var effects = []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}

// String gives key=value:Effect, or key:Effect.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}

// MarshalText gives String.
func (t Taint) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads key=value:Effect or key:Effect.
func (t *Taint) UnmarshalText(text []byte) error {
	pair, effect, found := strings.Cut(string(text), ":")
	if !found {
		return fmt.Errorf("%q needs an effect, as in %q", text, pair+":NoSchedule")
	}
	if !slices.Contains(effects, effect) {
		return fmt.Errorf("unknown effect %q; %s", effect, choose(effect, effects))
	}
	key, value, _ := strings.Cut(pair, "=")
	if err := checkLabel(key, value); err != nil {
		return err
	}
	*t = Taint{Key: key, Value: value, Effect: effect}
	return nil
}

// checkLabel applies the syntax that labels and taints share.
func checkLabel(key, value string) error {
	const rule = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
	if len(content.IsLabelKey(key)) > 0 {
		return fmt.Errorf("the key %q must be %s, after an optional prefix such as example.com/", key, rule)
	}
	if len(content.IsLabelValue(value)) > 0 {
		return fmt.Errorf("the value %q must be %s", value, rule)
	}
	return nil
}
