//go:build linux

package join

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"slipway.dev/slipway/internal/op"
)

func read() (data op.JoinData, recipe op.Recipe, err error) {
	text, err := os.ReadFile(op.JoinFile)
	if err == nil {
		err = op.Decode(op.JoinFile, text, op.JoinVersion, &data)
	}
	if err == nil {
		text, err = os.ReadFile(op.RecipeFile)
	}
	if err == nil {
		err = json.Unmarshal(text, &recipe)
	}
	return data, recipe, err
}

// work is a recipe for this VM.
type work struct {
	name          string
	before, after []op.Request
	downloads     []download
	timeout       time.Duration
	proof         string
	spent         []string
}

// tailor fills in the marks, and leaves out what the VM has. It changes nothing.
func tailor(r op.Recipe, f op.Facts, token string) (work, error) {
	if f.Instance.Problem != "" {
		return work{}, errors.New(f.Instance.Problem)
	}
	member := r.Member
	member.Machine = f.Instance.Names[0]
	if err := checkOwner(f, member); err != nil {
		return work{}, err
	}
	ifi, err := place(f, &member)
	if err != nil {
		return work{}, err
	}
	pairs := []string{
		op.MarkName, member.Machine, op.MarkProviderID, f.Instance.ProviderID, op.MarkInterface, ifi.Name, op.MarkResolvConf, f.ResolvConf(), op.MarkToken, token,
	}
	for _, ip := range member.NodeIPs {
		pairs = append(pairs, op.MarkAddress(ip).String(), ip.String())
	}
	marks := strings.NewReplacer(pairs...)

	w := work{name: member.Machine, timeout: r.Timeout, proof: r.Proof, spent: r.Spent}
	claim := member
	claim.ClusterID = ""
	w.before = append([]op.Request{op.Record{Member: claim}, op.InstallSelf{}}, prepare(r, f)...)
	w.before = append(w.before, op.Record{Member: member}, op.Write{Files: fill(r.Files, marks)}, kernel(r.Kernel, f, marks))
	for _, install := range r.Installs {
		source, known := r.Sources[f.Arch][install.Part]
		if !known {
			return work{}, fmt.Errorf("the cluster has no join data for %s; run slipway join-data --arch %[1]s", f.Arch)
		}
		if install.SHA256 = source.SHA256; f.Parts[install.Part] != (op.Part{Version: install.Version, Intact: true}) {
			w.downloads = append(w.downloads, download{install, source.URL, r.Mirror})
		}
	}
	for _, unit := range r.Units {
		unit.Files = fill(unit.Files, marks)
		if err := setMTU(unit.Files, ifi.MTU); err != nil {
			return work{}, err
		}
		w.after = append(w.after, unit)
	}
	for _, run := range r.Then {
		w.after = append(w.after, run)
	}
	return w, nil
}

// checkOwner keeps join data off a VM that is in use, or was made from the image of one.
func checkOwner(f op.Facts, want op.Member) error {
	switch has := f.Member; {
	case len(f.Foreign) > 0:
		return errors.New("this VM has a Kubernetes or containerd that Slipway did not install: " + strings.Join(f.Foreign, ", "))
	case has.Cluster == "":
	case has.Cluster != want.Cluster || has.Machine != want.Machine || has.Settings != nil || cmp.Or(has.ClusterID, want.ClusterID) != want.ClusterID:
		return fmt.Errorf("this VM, or the image that it was made from, is already %s of the cluster %s", has.Machine, has.Cluster)
	}
	return nil
}

// place takes the node addresses from the interface that has the instance's own.
func place(f op.Facts, member *op.Member) (op.Interface, error) {
	at := slices.IndexFunc(f.Interfaces, func(i op.Interface) bool {
		return slices.ContainsFunc(i.Addresses, func(a op.Address) bool { return a.Prefix.Addr() == f.Instance.Address })
	})
	if at < 0 {
		return op.Interface{}, fmt.Errorf("no interface has the instance's address %s", f.Instance.Address)
	}
	candidates := []netip.Addr{f.Instance.Address}
	for _, a := range f.Interfaces[at].Addresses {
		candidates = append(candidates, a.Prefix.Addr())
	}
	for _, pods := range member.Pods {
		i := slices.IndexFunc(candidates, func(ip netip.Addr) bool { return ip.IsGlobalUnicast() && ip.Is4() == pods.Addr().Is4() })
		if i < 0 {
			return op.Interface{}, fmt.Errorf("%s has no address to go with the pod range %s", f.Interfaces[at].Name, pods)
		}
		member.NodeIPs = append(member.NodeIPs, candidates[i])
	}
	return f.Interfaces[at], nil
}

func prepare(r op.Recipe, f op.Facts) (requests []op.Request) {
	if r.NoFirewall && f.Firewall != "" {
		requests = append(requests, op.DisableFirewall{Firewall: f.Firewall})
	}
	names := slices.Concat(f.MissingPackages, f.NetfilterPackages(), f.ZonePackages(r.Question.Timezone), f.ToolPackages(r.Packages))
	if len(names) > 0 {
		requests = append(requests, op.Packages{Names: slices.Compact(slices.Sorted(slices.Values(names))), Env: r.Env, Timeout: r.Timeout})
	}
	if zone := r.Question.Timezone; zone != "" && zone != f.System.Timezone {
		requests = append(requests, op.SetTimezone{Name: zone})
	}
	if r.Permissive && (f.System.Enforcing || f.System.EnforcingAtBoot) {
		requests = append(requests, op.Permissive{})
	}
	return requests
}

func kernel(want op.Kernel, f op.Facts, marks *strings.Replacer) op.Kernel {
	k := op.Kernel{Sysctls: map[string]string{}, SwapOff: want.SwapOff && f.Swap}
	k.Modules = slices.DeleteFunc(slices.Clone(want.Modules), func(name string) bool { return f.Modules[name] == op.Loaded })
	for name, value := range want.Sysctls {
		k.Sysctls[marks.Replace(name)] = value
	}
	return k
}

func fill(files []op.File, marks *strings.Replacer) []op.File {
	files = slices.Clone(files)
	for i := range files {
		files[i].Content = []byte(marks.Replace(string(files[i].Content)))
	}
	return files
}

// setMTU is for the one number in a recipe that the VM decides.
func setMTU(files []op.File, mtu int) (err error) {
	for i, f := range files {
		if f.Path != op.ServiceFile {
			continue
		}
		var service op.Service
		if err := op.Decode(f.Path, f.Content, op.ServiceVersion, &service); err != nil || service.Routes == nil {
			return err
		}
		service.Routes.MTU = mtu
		files[i].Content, err = json.MarshalIndent(service, "", "  ")
	}
	return err
}
