//go:build linux

// Package agent carries out slipway's operations on a machine, for as long as one connection lasts.
package agent

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/node/firewall"
	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/proxmox"
	"slipway.dev/slipway/internal/node/settings"
	"slipway.dev/slipway/internal/node/teardown"
	"slipway.dev/slipway/internal/op"
)

type agent struct {
	ledger    *ledger.Ledger
	settings  settings.Machine
	firewall  firewall.Machine
	lock      *lock
	listeners listeners
	local     localClients
	keys      keys
	running   atomic.Pointer[op.Running]
}

// Serve answers operations until the connection and the last of them have ended.
func Serve(in io.ReadCloser, out io.Writer) error {
	// The login's folder may be on a network mount that root can't read.
	if err := os.Chdir("/"); err != nil {
		return err
	}
	if pipe, ok := in.(*os.File); ok {
		// With the usual 64 KiB, sshd and we take turns for every other packet of an upload.
		_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 1<<20)
	}
	a := &agent{ledger: ledger.New(op.StateDir), lock: &lock{path: "/run/slipway.lock"}}
	a.settings, a.firewall = settings.Machine{Root: "/", Ledger: a.ledger}, firewall.Machine{Root: "/", Ledger: a.ledger}
	s := op.NewServer(http.HandlerFunc(a.proxyToAPI))

	op.Handle(s, a.survey)
	op.Handle(s, a.lock.take)
	op.Handle(s, read)
	op.Handle(s, logs)
	op.Handle(s, collect)
	op.Handle(s, bootService)
	op.Handle(s, volumes)
	op.Handle(s, units)
	op.Handle(s, listImages)
	op.Handle(s, a.listeners.listen)
	op.Handle(s, reach)
	op.Handle(s, whoHas)
	op.Handle(s, greet)
	op.Handle(s, a.keys.make)
	op.Handle(s, a.etcdStatus)
	op.Handle(s, a.snapshot)
	op.Handle(s, a.storedRevision)
	op.Handle(s, proxmox.Host{Root: "/"}.Find)
	op.Handle(s, proxmox.Host{Root: "/"}.Prepare)

	change(a, s, a.record)
	change(a, s, a.write)
	change(a, s, a.remove)
	change(a, s, a.install)
	change(a, s, a.activate)
	change(a, s, a.installSelf)
	change(a, s, upload)
	change(a, s, a.setAside)
	change(a, s, a.prepareSnapshot)
	change(a, s, unpackSQLite)
	change(a, s, a.unit)
	change(a, s, a.park)
	change(a, s, a.dismiss)
	change(a, s, a.kernel)
	change(a, s, a.packages)
	change(a, s, importImages)
	change(a, s, unpinImages)
	change(a, s, a.settings.SetTimezone)
	change(a, s, a.settings.Permissive)
	change(a, s, a.settings.EnableCgroups)
	change(a, s, a.firewall.Open)
	change(a, s, a.firewall.Disable)
	change(a, s, a.seedEtcd)
	change(a, s, a.addLearner)
	change(a, s, a.promote)
	change(a, s, a.removeMember)
	op.Handle(s, locked(a, run))
	op.Handle(s, locked(a, func(ctx context.Context, r op.Reset) (op.ResetResult, error) {
		return teardown.Run(context.WithoutCancel(ctx), a.ledger, r)
	}))

	s.Serve(struct {
		io.ReadCloser
		io.Writer
	}{in, out}, func() {
		a.listeners.close()
		a.lock.finishing()
	})
	return a.lock.release()
}

// change registers an operation that needs the lock, and runs to its end even if its caller is gone.
func change[Q op.Query[op.Nothing]](a *agent, s *op.Server, do func(context.Context, Q) error) {
	op.Handle(s, locked(a, func(ctx context.Context, q Q) (op.Nothing, error) {
		return op.Nothing{}, do(context.WithoutCancel(ctx), q)
	}))
}

func locked[Q, R any](a *agent, do func(context.Context, Q) (R, error)) func(context.Context, Q) (R, error) {
	return func(ctx context.Context, q Q) (R, error) {
		if !a.lock.held() {
			var none R
			return none, errors.New("this run does not hold the machine's lock")
		}
		return do(ctx, q)
	}
}
