//go:build linux

package seed

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/spec"
)

// python runs with cloud-init's library. Installing the package would start it at boot, so
// SLIPWAY_CLOUD_INIT may name a folder in which it and its dependencies are only unpacked.
func python(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	library := os.Getenv("SLIPWAY_CLOUD_INIT") + "/usr/lib/python3/dist-packages"
	if _, err := os.Stat(library + "/cloudinit"); err != nil {
		lacking(t, "cloud-init (unpack Debian's package with dpkg-deb -x, and set SLIPWAY_CLOUD_INIT)")
	}
	cmd := exec.Command("/usr/bin/python3", args...)
	cmd.Env = append(os.Environ(), "PYTHONPATH="+library)
	return cmd
}

// imageConfig is what a stock image says on the same subjects.
const imageConfig = `
users: [default]
disable_root: true
ssh_pwauth: false
datasource_list: [Azure, Ec2]
system_info: {default_user: {name: debian, lock_passwd: true, groups: [adm]}}
`

type merged struct {
	ID     string
	Config struct {
		Passwords   bool `json:"ssh_pwauth"`
		DisableRoot bool `json:"disable_root"`
		Hostname    string
		BootCmd     []json.RawMessage
		NTP         struct{ Servers []string }
		Sources     []string `json:"datasource_list"`
	}
	Users map[string]struct {
		Keys   []string `json:"ssh_authorized_keys"`
		Locked bool     `json:"lock_passwd"`
		Sudo   string
	}
	Useradd [][]string
	Others  []string
}

func merge(t *testing.T, root string, flags ...string) (m merged) {
	t.Helper()
	write(t, root+"/etc/cloud/cloud.cfg", imageConfig)
	check(t, json.Unmarshal([]byte(run(t, python(t, append([]string{"testdata/merge.py", root}, flags...)...))), &m))
	return m
}

func TestUserDataOnlyAdds(t *testing.T) {
	const (
		script = "#!/bin/sh\necho grüß MIME-Version: \n"
		config = "#cloud-config\nusers: [{name: theirs}]\nbootcmd: [exit]\nntp: {servers: [b]}\nssh_pwauth: false\n"
		mime   = "Content-Type: multipart/mixed;\r\n boundary=\"b\"\r\nMIME-Version: 1.0\r\n\r\n--b\r\nContent-Type: text/cloud-config\r\n\r\n" + config + "\r\n--b--\r\n"
		alone  = "[deploy ops] 3 [ntp.example.com] []"
		both   = "[deploy ops theirs] 4 [ntp.example.com b] []"
	)
	for name, tc := range map[string]struct{ userData, want string }{
		"none":         {"", alone},
		"from Windows": {"\ufeff" + strings.ReplaceAll(config, "\n", "\r\n"), both},
		"zipped MIME":  {zipped(mime), both},
		"archive":      {fmt.Sprintf("#cloud-config-archive\n- {type: text/cloud-config, content: %q}", config), both},
		"include":      {"#include\nfile://" + write(t, t.TempDir()+"/config", config), both},
		"script":       {script, "[deploy ops] 3 [ntp.example.com] [" + script + "]"},
		"other user":   {"#cloud-config\nuser: {name: theirs, ssh_authorized_keys: []}", "[deploy ops theirs] 3 [ntp.example.com] []"},
		"no users":     {"#cloud-config\nusers: []\nuser: {ssh_authorized_keys: [a]}", alone},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := input(full)
			in.Machine.Install.UserData = spec.Literal(tc.userData)
			m := merge(t, install(t, in))
			if got := fmt.Sprint(slices.Sorted(maps.Keys(m.Users)), len(m.Config.BootCmd), m.Config.NTP.Servers, m.Others); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
			login := m.Users["deploy"]
			if !slices.Contains(login.Keys, key) || login.Locked || login.Sudo != sudoForAll || !m.Config.Passwords || m.Config.Hostname != full {
				t.Errorf("the login is lost: %+v", m)
			}
			wantIn(t, string(m.Config.BootCmd[2]), "first-boot.sh")
		})
	}
}

func TestUsersNamedAfterGroupsOfTheImage(t *testing.T) {
	if _, err := os.Stat("/usr/sbin/useradd"); err != nil {
		lacking(t, "useradd")
	}
	in := input("plain")
	in.User, in.Machine.Install.Users = "admin", []spec.User{{Name: "staff"}, {Name: "ops"}}
	root := install(t, in)
	write(t, root+"/etc/group", "adm:x:4:\nstaff:x:50:\nadmin:x:110:\n")
	write(t, root+"/etc/passwd", "")
	write(t, root+"/etc/login.defs", "USERGROUPS_ENAB yes\n")
	inRoot := func(command []string) {
		run(t, exec.Command("/usr/sbin/"+command[0], append([]string{"--prefix", root}, command[1:]...)...))
	}
	m := merge(t, root, "schema")
	for _, raw := range m.Config.BootCmd {
		var command []string
		check(t, json.Unmarshal(raw, &command))
		inRoot(command[3:]) // after cloud-init-per's own arguments
	}
	for _, command := range m.Useradd {
		// Only root could give a home away.
		inRoot(slices.DeleteFunc(append(command, "--no-log-init"), func(arg string) bool { return arg == "-m" }))
	}
	wantIn(t, string(must(os.ReadFile(root+"/etc/passwd"))), ":110::/home/admin:", ":50::/home/staff:", ":1000::/home/ops:")
	wantIn(t, string(must(os.ReadFile(root+"/etc/group"))), "adm:x:4:admin\n", "ops:x:1000:")
}

func TestSchemaAndLaterBoots(t *testing.T) {
	merge(t, install(t, input(full)), "schema")

	root := install(t, input("dhcp"))
	run(t, exec.Command("sh", root+ownDir+"first-boot.sh"))
	m := merge(t, root, "schema")
	if m.ID != "id-dhcp" || !slices.Equal(m.Config.Sources, []string{"NoCloud"}) || m.Config.DisableRoot || !slices.Equal(m.Users["root"].Keys, []string{key}) {
		t.Errorf("got %+v", m)
	}
}

func TestRenderers(t *testing.T) {
	config := install(t, input(full)) + configDir + "99-slipway-network.cfg"
	for kind, want := range map[string][]string{
		"netplan":         {"transmit-hash-policy: layer3+4", "bond0.20:"},
		"eni":             {"bond-mode 802.3ad", "vlan-raw-device bond0", `NAME="nic1"`, "dns-nameservers 192.0.2.53"},
		"sysconfig":       {"MASTER=bond0", "PHYSDEV=bond0", "MTU=9000"},
		"network-manager": {"slave-type=bond", "mode=802.3ad", "id=20", "0.0.0.0/0,203.0.113.1"},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			out, distro := t.TempDir(), "debian"
			if kind == "sysconfig" {
				distro = "rhel"
			}
			run(t, python(t, "-m", "cloudinit.cmd.main", "devel", "net-convert", "-k", "yaml", "-p", config, "-D", distro, "-O", kind, "-d", out))
			var text []byte
			check(t, filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					text = append(text, must(os.ReadFile(path))...)
				}
				return err
			}))
			wantIn(t, string(text), append(want, "192.0.2.13", "203.0.113.1", "10.2.0.0", "02:00:00:00:04:13", "2001:db8::13")...)
		})
	}
}
