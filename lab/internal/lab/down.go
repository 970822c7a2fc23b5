package lab

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"

	"slipway.dev/slipway/lab/internal/rawdisk"
)

// Down stops the lab in dir, however far it got, and removes its files. Other files stay, and dir goes
// only if that leaves it empty. Where there is no lab, Down does nothing.
func Down(ctx context.Context, dir string) error {
	if err := down(ctx, dir); !errors.Is(err, errNoLab) {
		return err
	}
	return nil
}

func down(ctx context.Context, dir string) error {
	unlock, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	l, err := load(dir)
	if err != nil {
		return err
	}
	if l.group(execGroup).Contains(os.Getpid()) {
		return errors.New("down ends every command that \"slipway-lab exec\" started, and this is one; run it from outside the lab")
	}
	return l.destroy()
}

// destroy has only processes to end: every mount, loop device, interface and namespace lasts just as long as they do.
func (l *Lab) destroy() error {
	var g errgroup.Group
	for _, h := range l.Hosts {
		g.Go(func() error {
			s, ok := l.server(h)
			if !ok {
				return l.kill(h.Name)
			}
			// The board goes first, or it could start the server again.
			return errors.Join(l.kill(boardGroup(h.Name)), l.kill(h.Name), rawdisk.AwaitRelease(s.Disk(0)))
		})
	}
	for _, name := range []string{execGroup, servicesGroup, dhcpGroup, routerGroup, proxyGroup, bgpGroup} {
		g.Go(l.group(name).Remove)
	}
	if err := g.Wait(); err != nil {
		return err
	}
	for _, name := range ownFiles {
		if err := os.RemoveAll(l.path(name)); err != nil {
			return err
		}
	}
	if info, err := os.Lstat(l.dir); err == nil && info.IsDir() {
		_ = os.Remove(l.dir) // fails, as it should, while the user has files there
	}
	return nil
}
