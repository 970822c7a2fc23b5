package settings

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

const zoneDir = "/usr/share/zoneinfo/"

func (m Machine) timezone() string {
	target, _ := os.Readlink(m.path("/etc/localtime"))
	_, zone, _ := strings.Cut(target, "zoneinfo/")
	return zone
}

// knowsZone looks into the file, as the folder also holds tables.
func (m Machine) knowsZone(name string) bool {
	return filepath.IsLocal(name) && strings.HasPrefix(m.read(zoneDir+name), "TZif")
}

// SetTimezone does what timedatectl would, which needs a D-Bus that small systems lack.
func (m Machine) SetTimezone(_ context.Context, r op.SetTimezone) error {
	if !m.knowsZone(r.Name) {
		return fmt.Errorf("there is no time zone %s in %s; correct host.timezone", r.Name, zoneDir)
	}
	// Debian has a copy of the name. It goes first, since a survey reads only the link.
	if name := m.path("/etc/timezone"); system.Exists(name) {
		if err := m.Ledger.Write(op.File{Path: name, Content: []byte(r.Name + "\n"), Mode: 0o644}); err != nil {
			return err
		}
	}
	return m.Ledger.Write(op.File{Path: m.path("/etc/localtime"), Link: ".." + zoneDir + r.Name})
}
