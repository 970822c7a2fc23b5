package distrotest

import (
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// Addons has one step for each stage if it is busy, and otherwise none.
type Addons struct {
	Busy  bool
	Calls []string
}

func (a *Addons) stage(key string, p *plan.Plan, via *survey.Machine, needs []plan.ID) []plan.ID {
	if a.Calls = append(a.Calls, key+"@"+via.Name); !a.Busy {
		return nil
	}
	return []plan.ID{step.Add(p, "", step.Def{Key: key, Title: key, Needs: needs})}
}

// Endpoint notes the call.
func (a *Addons) Endpoint(p *plan.Plan, via *survey.Machine, needs ...plan.ID) []plan.ID {
	return a.stage("vip", p, via, needs)
}

// Network notes the call.
func (a *Addons) Network(p *plan.Plan, via *survey.Machine, needs ...plan.ID) []plan.ID {
	return a.stage("cni", p, via, needs)
}

// Finish notes the call.
func (a *Addons) Finish(p *plan.Plan, via *survey.Machine, needs ...plan.ID) []plan.ID {
	return a.stage("rest", p, via, needs)
}
