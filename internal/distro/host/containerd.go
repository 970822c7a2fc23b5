package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
)

const containerdConfig = `version = 3

[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = %q

[plugins."io.containerd.cri.v1.images".registry]
config_path = %q

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true
`

// localPulls is for a snapshotter of the user's choice: by default, pulls unpack only for overlayfs.
const localPulls = `
[plugins."io.containerd.cri.v1.images"]
use_local_image_pull = true
`

// The description carries the version, so that a new one changes the file and restarts the unit.
const containerdUnit = `[Unit]
Description=containerd %s
After=network.target local-fs.target dbus.service

[Service]
Type=notify
ExecStart=%s/containerd
# Pods outlive a restart of containerd.
KillMode=process
Delegate=yes
Restart=always
RestartSec=2
OOMScoreAdjust=-999
LimitNOFILE=1048576
LimitNPROC=infinity
TasksMax=infinity

[Install]
WantedBy=multi-user.target
`

// renderContainerd fills in the setup's part that comes from containerd's configuration.
func (s *Setup) renderContainerd(m spec.Machine, reveal Reveal) error {
	// The user may set any of containerd's keys, so these two are trees and not structs.
	var config, own map[string]any
	var chosen struct {
		Plugins struct {
			Images struct{ Snapshotter string } `toml:"io.containerd.cri.v1.images"`
		}
	}
	user := []byte(m.Containerd.Config)
	if err := errors.Join(toml.Unmarshal(user, &own), toml.Unmarshal(user, &chosen), revealLogins(own, reveal)); err != nil {
		return fmt.Errorf("containerd.config: %w", err)
	}
	s.Snapshotter = chosen.Plugins.Images.Snapshotter
	base := fmt.Appendf(nil, containerdConfig, s.Versions.PauseImage, RegistryDir)
	if s.Snapshotter != "" {
		base = append(base, localPulls...)
	}
	if err := toml.Unmarshal(base, &config); err != nil {
		return err
	}
	mergeTables(config, own)
	text, err := toml.Marshal(config)
	file := Text("/etc/containerd/config.toml", string(text))
	file.Mode = 0o600 // it may hold a registry's login
	s.Containerd = []op.File{file, Text(UnitPath(op.ContainerdUnit), fmt.Sprintf(containerdUnit, s.Versions.Containerd, op.BinDir))}
	return err
}

// revealLogins treats the values of registry logins as secrets, so that render hides them.
func revealLogins(table map[string]any, reveal Reveal) error {
	for key, value := range table {
		switch value := value.(type) {
		case map[string]any:
			if err := revealLogins(value, reveal); err != nil {
				return err
			}
		case string:
			if slices.Contains([]string{"auth", "authorization", "identitytoken", "password"}, strings.ToLower(key)) {
				text, err := reveal(spec.Literal(value))
				if err != nil {
					return err
				}
				table[key] = string(text)
			}
		}
	}
	return nil
}

func mergeTables(base, over map[string]any) {
	for key, value := range over {
		inBase, ok1 := base[key].(map[string]any)
		inOver, ok2 := value.(map[string]any)
		if ok1 && ok2 {
			mergeTables(inBase, inOver)
		} else {
			base[key] = value
		}
	}
}
