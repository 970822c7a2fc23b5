package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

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
	p, hosts, err := y.planNext(ctx)
	if err != nil {
		return err
	}
	if hosts {
		// A restart ends a machine's connection and its lock, so it too takes a plan of its own.
		if err := f.prepareHosts(ctx, p); err != nil {
			return err
		}
		if err := f.lookAgain(ctx); err != nil {
			return err
		}
		if p, err = y.planAgain(ctx); err != nil {
			return err
		}
	}
	if err := f.carryOut(ctx, p, "Apply this plan?"); err != nil {
		return err
	}
	if len(p.Steps) > 0 && f.apiDown() {
		if err := y.goOnWithAPI(ctx); err != nil {
			return err
		}
	}
	if err := f.unchecked(); err != nil || len(p.Steps) == 0 {
		return err
	}

	f.Terminal.Note("The cluster %s is up at https://%s. To use it, run: slipway kubeconfig --merge -f %s", f.cluster.Name, survey.HostPort(f.cluster.Endpoint), e.File)
	if f.cluster.Network.CNI.Provider == spec.CNINone && len(f.cluster.Addons) == 0 {
		f.Terminal.Note("With cni: none, its nodes are Ready only once you have installed a CNI.")
	}
	return nil
}

// goOnWithAPI does the rest, if a plan that was made without the API has brought it back.
func (y *yard) goOnWithAPI(ctx context.Context) error {
	if err := y.lookAgain(ctx); err != nil || y.survey.API == nil {
		return err
	}
	p, err := y.planAgain(ctx)
	if err != nil || len(p.Steps) == 0 && !p.Blocked() {
		return err
	}
	return y.carryOut(ctx, p, "The API is back. Apply this plan too?")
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
	if err := f.lookAtAddons(ctx, false); err != nil {
		return false, err
	}
	var hosts bool
	p, err := y.planWake(ctx)
	if err == nil && !y.hasWork() {
		p, hosts, err = y.planNext(ctx)
	}
	if err != nil {
		return false, err
	}
	if e.JSON {
		err = e.writeJSON(withLists(p))
	} else {
		ui.WritePlan(e.Out, p)
	}
	if hosts && !p.Blocked() {
		f.Terminal.Note("Once these machines are ready, apply goes on with a plan for Kubernetes.")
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
	return f.lookAtAddons(ctx, true)
}

// lookAgain takes new connections, as the old ones may not have outlasted the last plan.
func (f *fleet) lookAgain(ctx context.Context) error {
	f.hangUp()
	return f.lockAndLook(ctx)
}

func (f *fleet) apiDown() bool { return f.survey.API == nil && f.survey.Established() }

func (f *fleet) probe(ctx context.Context) {
	_, stop := f.Terminal.Pending("the test of ports", []string{"the new machines"})
	defer stop()
	f.survey.Probe(ctx, f.cluster)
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
	case f.apiDown():
		return errors.New("the API was down, so the Nodes were not checked; apply again when slipway status shows it up")
	}
	return f.addonsUnchecked()
}
