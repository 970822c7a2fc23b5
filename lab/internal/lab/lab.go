// Package lab starts, disturbs and stops the test hosts whose state is in one folder.
package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"slipway.dev/slipway/lab/internal/cgroup"
	"slipway.dev/slipway/lab/internal/flock"
	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/parts"
	"slipway.dev/slipway/lab/internal/serve"
	"slipway.dev/slipway/lab/internal/server"
)

// The contents of a lab's folder.
const (
	stateFile       = "lab.json"
	clusterFile     = "cluster.yaml"
	keyFile         = "id_ed25519"
	knownHostsFile  = "known_hosts"
	passwordFile    = "password"
	bmcPasswordFile = "bmc_password"
	kubeconfigFile  = "kubeconfig"
	servicesLog     = "services.log"
	hostsDir        = "hosts"
	addonsDir       = "lab-addons"
	publicDir       = "www" // in addonsDir
)

// ownFiles are all that Up may create and Down removes. The state goes last, so that a failed Down can be repeated.
var ownFiles = []string{
	hostsDir, addonsDir, clusterFile, keyFile, keyFile + ".pub", knownHostsFile, passwordFile, bmcPasswordFile, kubeconfigFile, servicesLog,
	stateFile + ".new", stateFile,
}

// The cgroups of a lab besides its hosts'.
const (
	servicesGroup = "services"
	execGroup     = "exec"
	dhcpGroup     = "dhcp"
	routerGroup   = "router"
	proxyGroup    = "proxy"
	bgpGroup      = "bgp"
)

// idPrefix starts the name of every lab, and so of every cgroup that Down may empty.
const idPrefix = "slipway-lab-"

var errNoLab = errors.New("holds no lab")

// Lab is a lab's state. Whatever it owns is saved here before it is created, so Down can clear up after any crash.
type Lab struct {
	dir string

	ID      string
	Request parts.Request
	Parts   *parts.Set
	Access  host.Access
	Cgroups cgroup.Hierarchies
	Hosts   []host.Host
	DiskGiB uint
	PIDs    map[string]int // the first process of each cgroup, but for execGroup and servers; it may have died since

	Servers     map[string]server.Options // those of the hosts that are servers
	BMCPassword string

	Private *serve.Private // with add-ons
}

// Open reads the lab in dir, which must be running. Use [Change] for anything but Exec and Shell.
func Open(dir string) (*Lab, error) {
	l, err := load(dir)
	if err == nil && !l.running(servicesGroup) {
		return nil, fmt.Errorf("the lab in %[1]s has stopped; run \"slipway-lab down %[1]s\", then up again", dir)
	}
	return l, err
}

// Change calls f with the running lab in dir, while no other command changes it.
func Change(ctx context.Context, dir string, f func(*Lab) error) error {
	unlock, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	l, err := Open(dir)
	if err != nil {
		return err
	}
	return f(l)
}

func lock(ctx context.Context, dir string) (unlock func(), err error) {
	unlock, err = flock.Lock(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s %w", dir, errNoLab)
	}
	return unlock, err
}

func load(dir string) (*Lab, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	l := &Lab{dir: abs}
	data, err := os.ReadFile(l.path(stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %w", dir, errNoLab)
	}
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(data, l) != nil || !strings.HasPrefix(l.ID, idPrefix) {
		return nil, fmt.Errorf("%s was not written by slipway-lab, or is damaged", l.path(stateFile))
	}
	return l, nil
}

// save replaces the state in one step, because Exec and Shell read it without the lock.
func (l *Lab) save() error {
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(l.path(stateFile+".new"), data, 0o600); err != nil {
		return err
	}
	return os.Rename(l.path(stateFile+".new"), l.path(stateFile))
}

func (l *Lab) path(name ...string) string { return filepath.Join(append([]string{l.dir}, name...)...) }

func (l *Lab) disk(h host.Host) host.Disk { return host.Disk(l.path(hostsDir, h.Name)) }

func (l *Lab) group(name string) cgroup.Group {
	return cgroup.Group{Hierarchies: l.Cgroups, Name: l.ID + "-" + name}
}

func (l *Lab) running(name string) bool { return l.group(name).Contains(l.PIDs[name]) }

func (l *Lab) host(name string) (host.Host, error) {
	var names []string
	for _, h := range l.Hosts {
		if h.Name == name {
			return h, nil
		}
		names = append(names, h.Name)
	}
	return host.Host{}, fmt.Errorf("the lab has no host %q; it has %s", name, strings.Join(names, ", "))
}

// requireOn fails unless name is a host that is powered on. It returns the host and its first process,
// which is 0 for a server that is not a container now.
func (l *Lab) requireOn(name string) (host.Host, int, error) {
	h, err := l.host(name)
	status := server.Status{On: l.running(name), Container: l.PIDs[name]}
	if _, ok := l.server(h); ok {
		status, err = l.ask(name, server.Look)
	}
	if err == nil && !status.On {
		err = fmt.Errorf("%s is powered off", name)
	}
	return h, status.Container, err
}
