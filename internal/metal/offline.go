package metal

import (
	"cmp"
	"path"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal/seed"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// offline has placeholders for what only a workstation's ssh setup and secrets can tell.
func offline(c *spec.Cluster) *planner {
	in := Input{Cluster: c, Reveal: func(s spec.Secret) ([]byte, error) { return []byte(s.String()), nil }}
	for _, m := range c.Metal() {
		in.Machines = append(in.Machines, &Machine{Machine: m, Login: Login{User: cmp.Or(m.SSH.User, "your-login"), Keys: []string{"ssh-ed25519 YOUR-PUBLIC-KEY"}}})
	}
	return newPlanner(in)
}

// CheckWorkflows renders each machine's workflow, with no network and no secret's value.
func CheckWorkflows(c *spec.Cluster) []plan.Finding {
	p := offline(c)
	for _, m := range p.Machines {
		if m.Install.Workflow == "" {
			continue
		}
		_, w, err := p.workflow(m, wire.Disk{})
		if err != nil {
			p.find(plan.Error, m, "workflow", err.Error(), "")
			continue
		}
		for _, warning := range w.Warnings {
			p.find(plan.Warning, m, "workflow", warning, "")
		}
	}
	return p.Findings
}

// Render gives the cloud-init files that an install would leave on each machine, with secrets masked.
func Render(c *spec.Cluster, write func(name string, content []byte) error) error {
	p := offline(c)
	for _, m := range p.Machines {
		files, err := seed.Files(p.seedInput(m))
		if err != nil {
			return err
		}
		for _, f := range files {
			if err := write(path.Join("machines", m.Name, f.Path), f.Content); err != nil {
				return err
			}
		}
	}
	return nil
}
