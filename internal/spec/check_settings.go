package spec

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/crypto/ssh"
)

var (
	// A final dash would tell apt-get to remove the package.
	packageName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9+._:=~-]*[A-Za-z0-9+~])?$`)
	moduleName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
	// A slash stands for a dot in an interface's name, as in net.ipv4.conf.eth0/100.rp_filter.
	sysctlName = regexp.MustCompile(`^[a-z][a-z0-9_]*(\.[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*)+$`)
)

// checkAllSettings checks settings at each level as they were written, and puts values in their
// canonical form.
func checkAllSettings(r *report, c *Cluster) {
	tomlErrors := map[string]error{} // an alias may repeat one long text on every machine
	check := func(at field, s *Settings, shared bool) {
		checkSSH(r, at.dot("ssh"), &s.SSH, shared)
		checkNode(r, at, s)
		checkHost(r, at.dot("host"), &s.Host)
		checkSystem(r, at.dot("host"), &s.Host, shared)
		checkArgs(r, at.dot("kubelet.args"), s.Kubelet.Args, kubeletOwned)
		checkMetalSettings(r, at, s, shared)
		text := s.Containerd.Config
		if _, done := tomlErrors[text]; !done {
			tomlErrors[text] = checkContainerd(text)
		}
		if err := tomlErrors[text]; err != nil {
			r.reject(at.dot("containerd.config"), "%v", err)
		}
	}
	check("", &c.Settings, true)
	unknownFlags := c.K3s.UnknownFlags
	checkDistribution(r, c, "", &c.Settings, &c.K3s.MachineK3s, unknownFlags)
	checkMachineBoot(r, "boot", &c.Boot.MachineBoot)
	checkMachineNetwork(r, "network", &c.Network.MachineNetwork)
	for name, group := range c.Groups {
		at := field("groups").key(name)
		if !dashedName.MatchString(name) {
			r.complain(at, "a group's name has only letters, digits, dashes, dots and _, and doesn't start with a dash or dot")
		}
		check(at, &group, true)
		checkDistribution(r, c, at, &group, &group.K3s, slices.Concat(unknownFlags, group.K3s.UnknownFlags))
		c.Groups[name] = group
	}
	for i := range c.Machines {
		m := &c.Machines[i]
		check(machineAt(i), &m.Settings, false)
		checkDistribution(r, c, machineAt(i), &m.Settings, &m.K3s, slices.Concat(unknownFlags, c.Groups[m.Group].K3s.UnknownFlags, m.K3s.UnknownFlags))
	}
}

func checkSSH(r *report, at field, s *SSH, shared bool) {
	for name, value := range map[string]string{"host": s.Host, "hostKey": s.HostKey} {
		if shared && value != "" {
			r.reject(at.dot(name), "is one machine's own, so it can stand only on a machine")
		}
	}
	for name, value := range map[string]string{"host": s.Host, "user": s.User, "jump": s.Jump} {
		if strings.HasPrefix(value, "-") || strings.Contains(value, ",-") || hasSpace(value) {
			r.reject(at.dot(name), "can't start with a dash or hold white space")
		}
	}
	if s.HostKey != "" && !isHostKey(s.HostKey) {
		r.reject(at.dot("hostKey"), "must be one public key, as in ssh-ed25519 AAAA..., or a fingerprint, as in SHA256:...")
	}
}

func isHostKey(s string) bool {
	if digest, ok := strings.CutPrefix(s, "SHA256:"); ok {
		sum, err := base64.RawStdEncoding.Strict().DecodeString(digest)
		return err == nil && len(sum) == 32 && !hasSpace(digest)
	}
	_, _, options, _, err := ssh.ParseAuthorizedKey([]byte(s))
	return err == nil && len(options) == 0 && !strings.Contains(strings.TrimSpace(s), "\n")
}

func checkNode(r *report, at field, s *Settings) {
	for key, value := range s.Labels {
		if err := checkLabel(key, value); err != nil {
			r.reject(at.dot("labels").key(key), "%v", err)
		}
	}
	seen := map[Taint]bool{}
	for i, t := range s.Taints {
		t.Value = ""
		if seen[t] {
			r.reject(at.dot("taints").index(i), "a Node can have only one taint with the key %q and the effect %s", t.Key, t.Effect)
		}
		seen[t] = true
	}
}

func checkHost(r *report, at field, h *HostSettings) {
	for i, name := range h.Packages {
		if !packageName.MatchString(name) {
			r.reject(at.dot("packages").index(i), "%q must be the name of one package, such as nfs-common", name)
		}
	}
	for i, name := range h.Modules {
		if !moduleName.MatchString(name) {
			r.reject(at.dot("modules").index(i), "%q must be the name of one kernel module, such as ip_vs, with no options", name)
		}
	}
	for name, value := range h.Sysctls {
		if !sysctlName.MatchString(name) {
			r.reject(at.dot("sysctls").key(name), "must be a dotted name, such as vm.max_map_count")
		}
		// The kernel prints settings of several numbers with tabs, and people paste them.
		if hasControl(strings.ReplaceAll(value, "\t", " ")) {
			r.reject(at.dot("sysctls").key(name), "a value can't hold a line break or other control character")
		}
	}
	checkFiles(r, at.dot("files"), h.Files)
}

func checkFiles(r *report, at field, files []File) {
	seen := map[string]field{}
	for i, file := range files {
		f := at.index(i).dot("path")
		top, _, _ := strings.Cut(strings.TrimPrefix(file.Path, "/"), "/")
		switch {
		case !path.IsAbs(file.Path) || path.Clean(file.Path) == "/" || strings.HasSuffix(file.Path, "/") || hasControl(file.Path):
			r.reject(f, "%q must be the absolute path of a file on the machine", file.Path)
		case path.Clean(file.Path) != file.Path:
			r.reject(f, "write %q as %q", file.Path, path.Clean(file.Path))
		case slices.Contains([]string{"proc", "sys", "dev"}, top):
			r.reject(f, "what is under /%s is the kernel's and doesn't outlast a boot; for kernel settings, use host.sysctls", top)
		default:
			checkUnique(r, seen, f, file.Path)
		}
	}
}

func checkContainerd(text string) error {
	var config map[string]any
	if err := toml.Unmarshal([]byte(text), &config); err != nil {
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if hasControl(cause) {
			cause = fmt.Sprintf("%q", cause)
		}
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return fmt.Errorf("not valid TOML on line %d of the text: %s", line, cause)
		}
		return fmt.Errorf("not valid TOML: %s", cause)
	}
	// containerd matches these names in any letter case.
	var owned []string
	for key, value := range config {
		switch strings.ToLower(key) {
		case "version", "root", "state":
			owned = append(owned, key)
		case "grpc":
			table, _ := value.(map[string]any)
			for inner := range table {
				if strings.EqualFold(inner, "address") {
					owned = append(owned, key+"."+inner)
				}
			}
		}
	}
	if len(owned) > 0 {
		slices.Sort(owned)
		return fmt.Errorf("can't set %s, which Slipway and the kubelet rely on; to give containerd a disk of its own, mount it at /var/lib/containerd", either(owned))
	}
	return nil
}
