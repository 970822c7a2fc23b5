// Package catalog turns the cluster file's choice of API address, CNI and load balancer into add-ons.
package catalog

import (
	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/spec"
)

// Input is all that the add-ons depend on.
type Input struct {
	Cluster *spec.Cluster
	// Installed holds the Version of each add-on that the cluster has, by name.
	Installed map[string]string
	// Reveal gives a secret's value, or a mask where the result is only shown.
	Reveal func(spec.Secret) ([]byte, error)
}

// For lists the add-ons that the file's providers call for. It contacts nothing.
func For(Input) ([]addon.Addon, error) { return nil, nil }
