package cluster

import (
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// noAddons plans nothing.
type noAddons struct{}

func (noAddons) Endpoint(*plan.Plan, *survey.Machine, ...plan.ID) []plan.ID { return nil }
func (noAddons) Network(*plan.Plan, *survey.Machine, ...plan.ID) []plan.ID  { return nil }
func (noAddons) Finish(*plan.Plan, *survey.Machine, ...plan.ID) []plan.ID   { return nil }
