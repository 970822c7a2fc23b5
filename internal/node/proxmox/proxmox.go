// Package proxmox sets an LXC container up for Kubernetes, on its Proxmox host.
package proxmox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/settings"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

// Host is the Proxmox host under Root, which is / but in tests.
type Host struct{ Root string }

// configDir has the containers of this host alone, even in a Proxmox cluster.
const configDir = "/etc/pve/lxc"

func (h Host) configPath(id uint32) string {
	return filepath.Join(h.Root, configDir, fmt.Sprintf("%d.conf", id))
}

func (h Host) cgroup2() bool {
	return system.Exists(filepath.Join(h.Root, "/sys/fs/cgroup/cgroup.controllers"))
}

func (h Host) config(id uint32) (config, error) {
	text, err := os.ReadFile(h.configPath(id))
	return parse(string(text)), err
}

// Find changes nothing.
func (h Host) Find(ctx context.Context, r op.FindContainers) ([]op.Container, error) {
	entries, err := os.ReadDir(filepath.Join(h.Root, configDir))
	if err != nil {
		return nil, fmt.Errorf("it is no Proxmox host, or pve-cluster is not running: %w", err)
	}
	var found []op.Container
	for _, entry := range entries {
		name, isConfig := strings.CutSuffix(entry.Name(), ".conf")
		n, err := strconv.ParseUint(name, 10, 32)
		guest := r.Guest
		if !isConfig || err != nil || guest.ID != 0 && guest.ID != uint32(n) {
			continue
		}
		guest.ID = uint32(n)
		c, err := h.config(guest.ID)
		if err != nil {
			return nil, err
		}
		if hostname, _ := c.last("hostname"); r.Guest.ID == 0 && !strings.EqualFold(short(hostname), short(guest.Hostname)) {
			continue
		}
		container := op.Container{ID: guest.ID, Missing: c.unconfine(h.cgroup2())}
		if err := check(ctx, guest, c); err != nil {
			container.Problem = err.Error()
		}
		found = append(found, container)
	}
	return found, nil
}

// short is what a guest has as its host name when Proxmox has a full one.
func short(hostname string) string {
	name, _, _ := strings.Cut(hostname, ".")
	return name
}

// check proves that the container is the guest. A clone has the same machine ID, but not the same boot.
func check(ctx context.Context, guest op.Guest, c config) error {
	if task, busy := c.last("lock"); busy {
		return fmt.Errorf("it is locked for a %s", task)
	}
	out, err := system.Query(ctx, "pct", "exec", fmt.Sprint(guest.ID), "--", "cat", "/etc/machine-id", settings.BootIDFile, settings.InitFile)
	if err != nil {
		return fmt.Errorf("it is stopped, or can't be entered (%w)", err)
	}
	lines := strings.SplitN(out, "\n", 3)
	if len(lines) < 3 || lines[0] != guest.MachineID || settings.BootOf(lines[1], lines[2]) != guest.Boot {
		return errors.New("it is another machine: its machine ID or its boot ID differs")
	}
	return nil
}

// Prepare runs to its end even if its caller is gone, so no kill falls between the change and the restart.
func (h Host) Prepare(ctx context.Context, r op.PrepareContainer) (op.Nothing, error) {
	return op.Nothing{}, h.prepare(context.WithoutCancel(ctx), r)
}

func (h Host) prepare(ctx context.Context, r op.PrepareContainer) error {
	id := r.Guest.ID
	c, err := h.config(id)
	if err == nil {
		err = check(ctx, r.Guest, c)
	}
	if err != nil {
		return fmt.Errorf("container %d: %w", id, err)
	}
	if err := h.load(ctx, id, r.Modules); err != nil || !r.Unconfine {
		return err
	}
	// The commands took time, in which Proxmox may have written the file.
	if c, err = h.config(id); err != nil || len(c.unconfine(h.cgroup2())) == 0 {
		return err
	}
	path := h.configPath(id)
	op.Log(ctx, "write "+path)
	if err := system.WritePlain(path, path+".tmp.slipway", []byte(c.String())); err != nil {
		return err
	}
	_, err = system.Command{Argv: []string{"pct", "reboot", fmt.Sprint(id)}, Timeout: 5 * time.Minute}.Output(ctx)
	return err
}

func (h Host) load(ctx context.Context, id uint32, modules []string) error {
	if len(modules) == 0 {
		return nil
	}
	path := filepath.Join(h.Root, fmt.Sprintf("/etc/modules-load.d/slipway-%d.conf", id))
	all := ledger.Add(strings.Fields(system.ReadText(path)), modules...)
	if err := system.Run(ctx, append([]string{"modprobe", "--all"}, modules...)...); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return system.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644)
}
