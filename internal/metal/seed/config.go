package seed

import (
	"slices"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/spec"
)

// systemConfig is 99-slipway.cfg. All keys here mean the same in cloud-init 21.1 and later.
type systemConfig struct {
	Login     login     `yaml:",inline"`
	Additions additions `yaml:",inline"`
	Host      host      `yaml:",inline"`
}

// host is what user data may change.
type host struct {
	Hostname         string `yaml:"hostname"`
	FQDN             string `yaml:"fqdn"`
	PreferFQDN       bool   `yaml:"prefer_fqdn_over_hostname"`
	PreserveHostname bool   `yaml:"preserve_hostname"`
	// With localhost the name resolves, which sudo waits for, and the rest of /etc/hosts stays.
	ManageEtcHosts string   `yaml:"manage_etc_hosts"`
	Growpart       growpart `yaml:"growpart"`
	ResizeRootFS   bool     `yaml:"resize_rootfs"`
}

type growpart struct {
	Mode    string   `yaml:"mode"`
	Devices []string `yaml:"devices,flow"`
}

func hostOf(name string) host {
	return host{
		Hostname: name, FQDN: name, PreferFQDN: true, ManageEtcHosts: "localhost",
		Growpart: growpart{Mode: "auto", Devices: []string{"/"}}, ResizeRootFS: true,
	}
}

// additions are the lists that user data adds to.
type additions struct {
	Users   []user     `yaml:"users,omitempty"`
	NTP     *ntp       `yaml:"ntp,omitempty"`
	BootCmd [][]string `yaml:"bootcmd,omitempty,flow"`
}

type ntp struct {
	Enabled bool     `yaml:"enabled"`
	Servers []string `yaml:"servers"`
}

// settings is what the system configuration and the user data have in common.
type settings struct {
	login     login
	additions additions
	firstBoot []wire.File
}

func newSettings(in Input) (s settings, err error) {
	install := &in.Machine.Install
	if s.login, err = loginOf(in); err != nil {
		return s, err
	}
	for _, u := range install.Users {
		if u.Name != in.User {
			s.additions.Users = append(s.additions.Users, userOf(u))
		}
	}
	s.additions.BootCmd = groupCommands(slices.Concat([]user{s.login.User}, s.additions.Users))
	if len(install.NTP) > 0 {
		s.additions.NTP = &ntp{Enabled: true, Servers: install.NTP}
	}

	certificates, err := certificateFiles(install.CACertificates)
	if err != nil {
		return s, err
	}
	proxy, err := proxyFiles(in)
	if err != nil {
		return s, err
	}
	s.firstBoot = slices.Concat(sshdFiles(s.login, in.Machine.SSH.Port), certificates, proxy)
	if install.Datasource == spec.EC2 {
		s.firstBoot = append(s.firstBoot, file(ownDir+"local.cfg", marshal(heading, noCloudConfig())))
	}
	if len(s.firstBoot) > 0 {
		script := file(ownDir+"first-boot.sh", firstBootScript)
		s.firstBoot = append(s.firstBoot, script)
		s.additions.BootCmd = append(s.additions.BootCmd, []string{"cloud-init-per", "instance", "slipway", "sh", script.Path})
	}
	return s, nil
}
