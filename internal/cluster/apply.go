package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"slipway.dev/slipway/internal/distro/kubeadm"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/preflight"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/ui"
)

// Apply makes the machines what the cluster file says.
func Apply(ctx context.Context, e Env) error {
	f, err := open(e)
	if err != nil {
		return err
	}
	defer f.close()

	y, err := newYard(f)
	if err != nil {
		return err
	}
	defer y.close()

	if err := f.lockAndLook(ctx); err != nil {
		return err
	}
	wake, err := y.planWake(ctx)
	if err != nil {
		return err
	}
	y.noteRunning(ctx)
	if y.hasWork() {
		// A machine that is off can't be surveyed, so bare metal takes two plans before that of Kubernetes.
		if err := y.provision(ctx, wake); err != nil {
			return err
		}
		if err := f.lookAfterBoot(ctx); err != nil {
			return err
		}
		y.examine(ctx)
	}
	p, err := y.planKubernetes()
	if err != nil {
		return err
	}
	if err := f.carryOut(ctx, p, "Apply this plan?"); err != nil {
		return err
	}
	if err := f.unchecked(); err != nil || len(p.Steps) == 0 {
		return err
	}

	f.Terminal.Note("The cluster %s is up at https://%s. To use it, run: slipway kubeconfig --merge -f %s", f.cluster.Name, survey.HostPort(f.cluster.Endpoint), e.File)
	if f.cluster.Network.CNI.Provider == spec.CNINone {
		f.Terminal.Note("With cni: none, its nodes are Ready only once you have installed a CNI.")
	}
	return nil
}

// Plan shows what Apply would do, and reports whether that is anything. It takes no lock and
// leaves nothing behind, here or on the machines.
func Plan(ctx context.Context, e Env) (changes bool, err error) {
	f, err := open(e)
	if err != nil {
		return false, err
	}
	defer f.close()

	y, err := newYard(f)
	if err != nil {
		return false, err
	}
	defer y.close()

	f.connect(ctx, f.survey.Machines)
	if err := f.look(ctx); err != nil {
		return false, err
	}
	f.probe(ctx)
	p, err := y.planWake(ctx)
	if err == nil && !y.hasWork() {
		p, err = y.planKubernetes()
	}
	if err != nil {
		return false, err
	}
	if e.JSON {
		err = e.writeJSON(withLists(p))
	} else {
		ui.WritePlan(e.Out, p)
	}
	if err == nil && p.Blocked() {
		err = ErrReported
	}
	return len(p.Steps) > 0, err
}

func (f *fleet) lockAndLook(ctx context.Context) error {
	f.connect(ctx, f.survey.Machines)
	if err := f.lock(ctx, "apply"); err != nil {
		return err
	}
	if err := f.look(ctx); err != nil {
		return err
	}
	f.probe(ctx)
	return nil
}

func (f *fleet) probe(ctx context.Context) {
	_, stop := f.Terminal.Pending("the test of ports", []string{"the new machines"})
	defer stop()
	f.survey.Probe(ctx, f.cluster)
}

// decide turns the survey into a plan. It contacts nothing.
func (f *fleet) decide(replace map[string]bool) (*plan.Plan, error) {
	p := &plan.Plan{Findings: preflight.Check(f.cluster, f.survey, replace)}
	if f.survey.First(func(m *survey.Machine) bool { return m.Place.Problem != "" }) != nil || len(f.survey.Reached()) == 0 {
		return p, nil
	}
	cache, err := newCache(f.cluster)
	if err != nil {
		return nil, err
	}
	work, err := kubeadm.Plan(kubeadm.Input{
		Cluster: f.cluster, Survey: f.survey, Replace: replace, Reveal: spec.Secret.Bytes, Source: cache,
	})
	if err != nil {
		return nil, err
	}
	if p.Findings = append(p.Findings, work.Findings...); !p.Blocked() {
		p.Steps = work.Steps
	}
	return p, nil
}

// unchecked fails an apply that could not see everything, since it can't say that the file holds.
func (f *fleet) unchecked() error {
	var down []string
	for _, m := range f.survey.Machines {
		if m.Err != nil {
			down = append(down, m.Name)
		}
	}
	switch {
	case len(down) > 0:
		return fmt.Errorf("%s could not be reached, and was left as it is", strings.Join(down, ", "))
	case f.survey.API == nil && f.survey.Established():
		return errors.New("the API was down, so the Nodes were not checked; apply again when slipway status shows it up")
	}
	return nil
}
