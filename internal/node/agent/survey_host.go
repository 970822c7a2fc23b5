//go:build linux

package agent

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

func surveyHost(ctx context.Context, r op.Survey, f *op.Facts) (err error) {
	var uname unix.Utsname
	if err := unix.Uname(&uname); err != nil {
		return err
	}
	f.Hostname, f.Kernel = unix.ByteSliceToString(uname.Nodename[:]), unix.ByteSliceToString(uname.Release[:])
	f.MachineID, f.HostKeys = system.ReadText("/etc/machine-id"), hostKeys()
	f.OS = strings.Trim(field("/etc/os-release", "PRETTY_NAME="), `"'`)
	f.Arch, f.CPUs, f.Systemd = runtime.GOARCH, runtime.NumCPU(), hasSystemd()
	f.Resolved = system.Exists("/run/systemd/resolve/resolv.conf")
	f.Swap = strings.Contains(system.ReadText("/proc/swaps"), "\n")
	f.Cgroups = cgroups("/sys/fs/cgroup")

	// Unlike sysinfo(2), this file shows an LXC guest its own limit.
	kib, err := strconv.ParseUint(strings.TrimSuffix(field("/proc/meminfo", "MemTotal:"), " kB"), 10, 64)
	if err != nil {
		return err
	}
	f.Memory = kib << 10
	images := "/var/lib/containerd"
	if r.K3s {
		images = op.K3sDataDir
	}
	for !system.Exists(images) {
		images = filepath.Dir(images)
	}
	if f.FreeDisk, err = freeDisk(images); err != nil {
		return err
	}
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(images); err == nil {
		f.NetworkRoot = onNetwork(mounts, resolved)
	}

	f.MissingTools = slices.DeleteFunc(slices.Clone(r.Tools), hasTool)
	f.Modules, f.Sysctls = map[string]op.ModuleState{}, map[string]string{}
	for _, name := range r.Modules {
		f.Modules[name] = moduleState(ctx, name, f.Kernel)
	}
	for _, name := range r.Sysctls {
		if value, err := os.ReadFile(system.SysctlPath(name)); err == nil {
			f.Sysctls[name] = oneLine(string(value))
		}
	}
	manager := system.FindPackageManager()
	f.PackageManager = string(manager)
	f.MissingPackages, err = manager.Missing(ctx, r.Packages)
	return err
}

func hasTool(name string) bool {
	if name != op.TrustStore {
		return system.Has(name)
	}
	return slices.ContainsFunc([]string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem",
	}, system.Exists)
}

// field returns the rest of the file's line that starts with prefix.
func field(path, prefix string) string { return system.Field(system.ReadText(path), prefix) }

// onNetwork goes by the last mount that covers path, which hides all earlier ones.
func onNetwork(mounts []*mountinfo.Info, path string) bool {
	var covering mountinfo.Info
	for _, m := range mounts {
		if system.Within(path, m.Mountpoint) && len(m.Mountpoint) >= len(covering.Mountpoint) {
			covering = *m
		}
	}
	return slices.Contains([]string{"nfs", "nfs4", "cifs", "smb3", "9p", "virtiofs", "ceph", "lustre", "fuse.glusterfs", "fuse.sshfs"}, covering.FSType)
}

// hostKeys has all types, since another workstation may agree with sshd on another one.
func hostKeys() []string {
	var fingerprints []string
	paths, _ := filepath.Glob("/etc/ssh/ssh_host_*_key.pub")
	for _, path := range paths {
		words := strings.Fields(system.ReadText(path))
		if len(words) < 2 {
			continue
		}
		if key, err := base64.StdEncoding.DecodeString(words[1]); err == nil {
			sum := sha256.Sum256(key)
			fingerprints = append(fingerprints, "SHA256:"+base64.RawStdEncoding.EncodeToString(sum[:]))
		}
	}
	return fingerprints
}

func cgroups(root string) op.Cgroups {
	if list := root + "/cgroup.controllers"; system.Exists(list) {
		return op.Cgroups{Version: 2, Controllers: strings.Fields(system.ReadText(list))}
	}
	var c op.Cgroups
	hierarchies, _ := filepath.Glob(root + "/*/tasks")
	for _, tasks := range hierarchies {
		c.Version = 1
		c.Controllers = append(c.Controllers, strings.Split(filepath.Base(filepath.Dir(tasks)), ",")...)
	}
	// Controllers that share a hierarchy also have a link each.
	slices.Sort(c.Controllers)
	c.Controllers = slices.Compact(c.Controllers)
	return c
}

func freeDisk(path string) (uint64, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(path, &fs)
	return fs.Bavail * uint64(fs.Bsize), err
}

// moduleState looks for a module's effect too, as one that is built in may have no other trace.
func moduleState(ctx context.Context, name, kernel string) op.ModuleState {
	name = strings.ReplaceAll(name, "-", "_")
	builtIn := func() bool {
		list := system.ReadText("/lib/modules/" + kernel + "/modules.builtin")
		return strings.Contains(strings.ReplaceAll(list, "-", "_"), "/"+name+".ko")
	}
	switch {
	case system.Exists("/sys/module/" + name),
		name == "br_netfilter" && system.Exists("/proc/sys/net/bridge"),
		slices.Contains(strings.Fields(system.ReadText("/proc/filesystems")), name),
		builtIn():
		return op.Loaded
	case !system.Has("modprobe"):
		return op.Loadable // it comes with the missing tools, and loading will tell
	}
	if _, err := system.Query(ctx, "modprobe", "--dry-run", name); err != nil {
		return op.Absent
	}
	return op.Loadable
}
