package catalog

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"slipway.dev/slipway/internal/spec"
)

// flatten gives each value that is not a mapping or a list as text, by its dotted path. A list's
// items have its path, and nulls are left out.
func flatten(values any) (map[string][]string, error) {
	data, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	var tree any
	if err := json.Unmarshal(data, &tree); err != nil {
		return nil, err
	}
	leaves := map[string][]string{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case nil:
		case map[string]any:
			for key, child := range node {
				walk(strings.TrimPrefix(path+"."+key, "."), child)
			}
		case []any:
			for _, item := range node {
				walk(path, item)
			}
		default:
			leaves[path] = append(leaves[path], fmt.Sprint(node))
		}
	}
	walk("", tree)
	return leaves, nil
}

func isTrue(text string) bool {
	on, _ := strconv.ParseBool(text)
	return on
}

// rival is a value with which a chart would serve Services of type LoadBalancer.
type rival struct {
	path string
	on   func(value string) bool
	// of is the provider whose work that is, if any.
	of spec.BalancerProvider
}

// refuseRivals refuses the user's values if they start a second load balancer beside the file's.
func (in Input) refuseRivals(at string, values spec.Values, rivals ...rival) error {
	provider := in.Cluster.LoadBalancer.Provider
	leaves, err := flatten(values)
	if err != nil || provider == spec.BalancerNone {
		return err
	}
	for _, r := range rivals {
		for _, value := range leaves[r.path] {
			if r.of != provider && r.on(value) {
				return fmt.Errorf("%s.values.%s: this would start a second load balancer beside %s; remove it, or change loadBalancer.provider",
					at, r.path, provider)
			}
		}
	}
	return nil
}
