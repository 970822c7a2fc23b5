package ui

import (
	"fmt"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/plan"
)

func planText(p *plan.Plan) string {
	var b strings.Builder
	WritePlan(&b, p)
	return b.String()
}

func TestPlanOfAFewMachines(t *testing.T) {
	p := &plan.Plan{Findings: []plan.Finding{
		{Severity: plan.Warning, Message: "2 control planes survive no failure", Fix: "Add a third."},
		{Severity: plan.Error, Machine: "cp1", Message: "port 6443 is in use", Fix: "Stop what listens there.\nThen plan again."},
		{Severity: plan.Error, Machine: "cp2", Message: "port 6443 is in use", Fix: "Stop what listens there.\nThen plan again."},
		{Severity: plan.Error, Machine: "w1", Message: "host name \x1b[31mcp1\x1b[0m is taken"},
	}}
	p.Add(plan.Step{Title: "download files", Why: "not in the cache", Changes: []string{"kubelet 1.34.3"}})
	p.Add(plan.Step{Machine: "cp1", Title: "prepare host", Why: "bare host", Changes: []string{"turn swap off", "load overlay"}})
	p.Add(plan.Step{Machine: "cp1", Title: "start kubelet", Why: "not running"})
	p.Add(plan.Step{Machine: "cp2", Title: "prepare host", Why: "bare host", Changes: []string{"load overlay"}})
	p.Add(plan.Step{Machine: "cp2", Title: "start kubelet", Why: "its settings differ", Impact: plan.Disrupts})
	p.Add(plan.Step{Machine: "w1", Title: "erase disk", Why: "named by --erase", Impact: plan.Destroys})
	golden(t, "plan-few.txt", planText(p))
}

func TestPlanOfManyMachines(t *testing.T) {
	p := &plan.Plan{}
	for i := range 500 {
		name := fmt.Sprint("w", i)
		p.Findings = append(p.Findings, plan.Finding{Severity: plan.Warning, Machine: name, Message: "address is leased"})
		changes := []string{"load overlay"}
		if i%2 == 0 {
			changes = append(changes, "turn swap off")
		}
		p.Add(plan.Step{Machine: name, Title: "prepare host", Why: "bare host", Changes: changes})
		p.Add(plan.Step{Machine: name, Title: "set labels", Changes: []string{fmt.Sprint("slot=", i)}})
		if i < 14 {
			p.Add(plan.Step{Machine: name, Title: "erase disk", Impact: plan.Destroys})
		}
	}
	golden(t, "plan-many.txt", planText(p))
}

func TestPlanWithoutSteps(t *testing.T) {
	with := func(s plan.Severity) *plan.Plan {
		return &plan.Plan{Findings: []plan.Finding{{Severity: s, Machine: "w1", Message: "odd"}}}
	}
	equal(t, "Nothing to do.\n", planText(&plan.Plan{}))
	equal(t, "! w1: odd\n\nNothing to do.\n", planText(with(plan.Warning)))
	equal(t, "✗ w1: odd\n", planText(with(plan.Error)))
}

func TestTableAlignsByCellsOnScreen(t *testing.T) {
	var b strings.Builder
	WriteTable(&b, []string{"NAME", "STATE"}, [][]string{{"東京一", "Ready", "extra"}, {"w1\x1b[2J", "Not\nReady"}, {"w2"}})
	equal(t, "NAME    STATE\n東京一  Ready      extra\nw1      Not Ready\nw2\n", b.String())
}
