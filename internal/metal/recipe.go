package metal

import (
	"fmt"
	"net/netip"
	"os"
	"path"
	"slices"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/metal/seed"
	"slipway.dev/slipway/internal/metal/service"
	"slipway.dev/slipway/internal/metal/supply"
	"slipway.dev/slipway/internal/metal/workflow"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
)

// recipe is a machine's job, but for the blobs that its downloads will give.
type recipe struct {
	job       wire.Job
	downloads []download
	// changes describe it for the plan.
	changes, warnings []string
	// digest changes with all that goes onto the disk.
	digest string
}

type download struct {
	// key is the same for the same file, and name is fit to show.
	key, name string
	action    int
	request   control.Request
}

// recipe renders an install. Before the inspection, disk is zero.
func (p *planner) recipe(m *Machine, disk wire.Disk) (r recipe, err error) {
	text, w, err := p.workflow(m, disk)
	if err != nil {
		return r, err
	}
	r = recipe{
		job:      wire.Job{Stamp: wire.Stamp{Version: wire.StampVersion, Cluster: p.Cluster.Name, Machine: m.Name}, Disk: disk, Timeout: w.Timeout, Leave: w.Leave},
		warnings: w.Warnings,
	}
	if r.job.Seed, err = seed.Files(p.seedInput(m)); err != nil {
		return r, err
	}
	userData, err := seed.UserData(p.seedInput(m))
	if err != nil {
		return r, err
	}
	r.digest = control.Digest(control.Settings(p.Cluster, m.Machine), m.Install, text, r.job.Seed, userData)
	r.job.NeedsCloudInit = m.Install.Workflow == ""
	r.job.BootNIC, r.job.BondMembers, r.job.NetworkModules = networkNeeds(m)
	for i, a := range w.Actions {
		r.job.Actions = append(r.job.Actions, a.Action)
		if a.Source == nil {
			r.changes = append(r.changes, a.Name)
			continue
		}
		d := download{name: path.Base(a.Source.String()), action: i, request: p.request(m, control.Fetch)}
		d.key = control.Digest(a.Source.URL, a.Source.SHA256, a.Source.SHA512, a.Source.Arch, a.Archive != nil, a.Partition == 0)
		d.request.WholeDisk = a.Partition == 0
		// The service has the machine's own image in its own file, perhaps under another path.
		if d.request.Archive = a.Archive != nil; a.Source.URL != string(m.Image.For(m.Arch).URL) {
			d.request.Source = a.Source
		}
		r.downloads, r.changes = append(r.downloads, d), append(r.changes, fmt.Sprintf("%s: %s", a.Name, a.Source))
	}
	if p.Enlist != nil && p.Cluster.PoolOf(m.Machine) != "" {
		r.enlist(p.Enlist.Files(p.Cluster.Name, m.Name))
	}
	return r, nil
}

// enlist leaves the digest alone: an apply can add as much later, so it is no reason for another install.
func (r *recipe) enlist(files []op.File) {
	for _, f := range files {
		r.job.Seed = append(r.job.Seed, wire.File{Path: f.Path, Content: f.Content, Mode: uint32(f.Mode), DirMode: 0o755})
	}
	action := wire.Action{Name: "enlist with the stack", Service: &wire.Service{Program: op.NodeProgram, Unit: op.EnlistUnitFile}}
	r.job.Actions, r.changes = append(r.job.Actions, action), append(r.changes, action.Name)
}

// networkNeeds gives what the image must have drivers for. Before the inspection, it knows no NICs.
func networkNeeds(m *Machine) (boot wire.NIC, members []wire.NIC, modules []string) {
	links := m.Links()
	if slices.ContainsFunc(links, func(l spec.Interface) bool { return len(l.Bond.Members) > 0 }) {
		modules = append(modules, "bonding")
	}
	if slices.ContainsFunc(links, func(l spec.Interface) bool { return l.VLAN != 0 }) {
		modules = append(modules, "8021q")
	}
	if m.Hardware == nil {
		return boot, nil, modules
	}
	for _, nic := range m.Hardware.NICs {
		if nic.MAC == m.MAC {
			boot = nic
		} else if slices.ContainsFunc(links, func(l spec.Interface) bool { return slices.Contains(l.Bond.Members, nic.MAC) }) {
			members = append(members, nic)
		}
	}
	return boot, members, modules
}

// workflow gives the user's actions and their text, or else the one action that writes the image.
func (p *planner) workflow(m *Machine, disk wire.Disk) (text []byte, w *workflow.Workflow, err error) {
	var image artifact.Source
	if d := m.Image.For(m.Arch); d.URL != "" {
		// Only the service needs the image's login, and has it from its own file.
		d.Password, d.CA = spec.Secret{}, ""
		if image, err = supply.Source(d, m.Arch, spec.Secret.Value); err != nil {
			return nil, nil, err
		}
	}
	image.InsecureSkipChecksum = image.InsecureSkipChecksum || m.Image.InsecureSkipChecksum
	if file := string(m.Install.Workflow); file == "" {
		w = &workflow.Workflow{Actions: []workflow.Action{{Action: wire.Action{Name: "write the image", Image: &wire.Blob{}}, Source: &image}}}
	} else {
		if text, err = os.ReadFile(file); err != nil {
			return nil, nil, fmt.Errorf("install.workflow: %w", err)
		}
		address, static := m.Address.Prefix()
		if ip, _ := m.Address.IP(); !static {
			address = netip.PrefixFrom(ip, -1) // a template that needs the netmask then fails
		}
		if w, err = workflow.Render(file, text, workflow.Machine{
			Name: m.Name, Arch: string(m.Arch), MAC: m.MAC, Address: address, Gateway: m.Network.Gateway, Nameservers: m.Network.Nameservers,
			NTP: m.Install.NTP, VLAN: int(m.Network.VLAN), Labels: m.Labels, Values: m.Install.Values,
			SSHKeys: slices.Concat(m.Login.Keys, m.Install.AuthorizedKeys), Disk: disk, Image: image,
		}); err != nil {
			return nil, nil, err
		}
	}
	if w.Leave.Kexec == nil && m.Install.Finish == spec.Kexec {
		w.Leave.Kexec = &wire.Kexec{}
	}
	return text, w, nil
}

func (p *planner) seedInput(m *Machine) seed.Input {
	c := p.Cluster
	return seed.Input{
		Cluster: c.Name, Machine: m.Machine, User: m.Login.User, Keys: m.Login.Keys, InstanceID: service.InstanceID(c, m.Machine),
		MetadataURL: "http://" + netip.AddrPortFrom(c.Boot.Address, c.Boot.Ports.Metadata).String(), NoProxy: p.direct(), Reveal: p.Reveal,
		Proxy: c.Proxy,
	}
}
