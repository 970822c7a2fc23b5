package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"slipway.dev/slipway/lab/internal/cache"
	"slipway.dev/slipway/lab/internal/cgroup"
	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/parts"
	"slipway.dev/slipway/lab/internal/server"
)

// Options describe a new lab.
type Options struct {
	ControlPlanes, Workers int
	Servers                []string // as [server.Parse] reads them
	DiskGiB                uint     // of each container host, or 0 for the machine's disk
	parts.Request
}

func (o Options) hostNames() ([]string, error) {
	if o.ControlPlanes < 1 || o.ControlPlanes > 9 || o.Workers < 0 || o.Workers > 99 {
		return nil, fmt.Errorf("a lab has 1 to 9 control planes and 0 to 99 workers, not %d and %d", o.ControlPlanes, o.Workers)
	}
	if len(o.Servers) > 0 && o.Workers > 9 {
		return nil, fmt.Errorf("a lab with servers has addresses for 9 workers, not %d", o.Workers)
	}
	var names []string
	for n := range o.ControlPlanes {
		names = append(names, fmt.Sprint("cp", n+1))
	}
	for n := range o.Workers {
		names = append(names, fmt.Sprint("w", n+1))
	}
	return names, nil
}

// Up starts a lab in dir, and returns once every host answers SSH, but for servers, which are off.
// If it fails, it leaves nothing running.
func Up(ctx context.Context, c *cache.Cache, dir string, o Options) (*Lab, error) {
	names, err := o.hostNames()
	if err != nil {
		return nil, err
	}
	servers, err := server.Parse(o.Servers, names)
	for _, options := range servers {
		o.Metal, o.QCOW2, err = true, o.QCOW2 || options.QCOW2, cmp.Or(err, options.Check())
	}
	if err := cmp.Or(o.Validate(), err); err != nil {
		return nil, err
	}
	l := &Lab{ID: idPrefix + strings.ToLower(rand.Text()[:10]), Request: o.Request, PIDs: map[string]int{}, Servers: servers, DiskGiB: o.DiskGiB}
	if l.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	unlock, err := lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := checkVacant(dir); err != nil {
		return nil, err
	}
	if l.Cgroups, err = cgroup.Discover(); err != nil {
		return nil, err
	}
	if l.Parts, err = parts.Prepare(ctx, c, o.Request); err != nil {
		return nil, err
	}
	for _, step := range []func() error{
		func() error { return l.enrol(names) },
		l.writeFiles,
		l.writeAddonFiles,
		func() error { return l.startServices(ctx) },
		func() error { return l.startNetwork(ctx) },
		func() error { return l.startAddonBoxes(ctx) },
		func() error { return l.start(ctx, l.Hosts) },
	} {
		if err := step(); err != nil {
			return nil, errors.Join(err, l.destroy())
		}
	}
	return l, nil
}

// checkVacant fails if dir holds anything that Up would overwrite or Down would remove.
func checkVacant(dir string) error {
	if _, err := load(dir); err == nil {
		return fmt.Errorf("%[1]s already holds a lab; run \"slipway-lab down %[1]s\" first, or choose another folder", dir)
	}
	for _, name := range ownFiles {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s is in the way of a lab's own file; move it, or choose another folder", filepath.Join(dir, name))
		}
	}
	return nil
}

// writeFiles makes the credentials, and a cluster file that lacks only its machines.
func (l *Lab) writeFiles() error {
	key, err := host.NewKey()
	if err != nil {
		return err
	}
	l.Access = host.Access{PublicKey: key.Public, Password: rand.Text()}
	if len(l.Servers) > 0 {
		l.BMCPassword = rand.Text()[:16] // as long as IPMI 1.5 allows
		if err := os.WriteFile(l.path(bmcPasswordFile), []byte(l.BMCPassword), 0o600); err != nil {
			return err
		}
	}
	return errors.Join(
		os.Mkdir(l.path(hostsDir), 0o700),
		os.WriteFile(l.path(keyFile), []byte(key.Private), 0o600),
		os.WriteFile(l.path(keyFile+".pub"), []byte(key.Public), 0o644),
		os.WriteFile(l.path(passwordFile), []byte(l.Access.Password), 0o600),
		os.WriteFile(l.path(knownHostsFile), nil, 0o644),
		os.WriteFile(l.path(clusterFile), []byte(l.clusterHead()), 0o644),
	)
}

// Add installs and boots further hosts, and appends them to the cluster file and to known_hosts.
func (l *Lab) Add(ctx context.Context, names []string) error {
	first := len(l.Hosts)
	if err := l.enrol(names); err != nil {
		return err
	}
	return l.start(ctx, l.Hosts[first:])
}

// enrol puts hosts on record.
func (l *Lab) enrol(names []string) error {
	for _, name := range names {
		if _, err := l.host(name); err == nil {
			return fmt.Errorf("the lab already has a host %s", name)
		}
		h, err := host.New(name, len(l.Hosts), l.Request.Suites)
		if err != nil {
			return err
		}
		if l.Servers[name].Mode == server.Relay {
			h.Station += network.Far
		}
		l.Hosts = append(l.Hosts, h)
	}
	return l.save()
}

func (l *Lab) start(ctx context.Context, hosts []host.Host) error {
	var containers []host.Host
	for _, h := range hosts {
		if s, ok := l.server(h); ok {
			if err := l.addServer(ctx, s); err != nil {
				return err
			}
			continue
		}
		containers = append(containers, h)
		if err := l.install(h); err != nil {
			return err
		}
		keys, err := l.disk(h).KnownHosts(h)
		if err != nil {
			return err
		}
		if err := errors.Join(appendLines(l.path(knownHostsFile), keys), appendLines(l.path(clusterFile), machineLine(h))); err != nil {
			return err
		}
	}
	return l.boot(ctx, containers...)
}

func (l *Lab) install(h host.Host) error {
	if err := l.disk(h).Install(h, l.Parts.Trees[h.Suite], l.Access, int64(l.DiskGiB)<<30); err != nil {
		return fmt.Errorf("install %s: %w", h.Name, err)
	}
	return nil
}

// appendLines adds to a file that the user may have edited, or removed.
func appendLines(path, lines string) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	return os.WriteFile(path, append(text, lines...), 0o644)
}
