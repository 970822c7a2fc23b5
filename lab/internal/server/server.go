package server

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/uuid"

	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/rawdisk"
)

const (
	diskSize  = 8 << 30
	otherSize = 64 << 20
)

// The files in a server's own folder.
const (
	nvramFile = "nvram"
	mediaFile = "cd.iso"
)

// Server is one virtual server.
type Server struct {
	host.Host
	Options
	Dir string // the folder of all hosts
}

// path returns that of a file in the server's own folder.
func (s Server) path(name string) string { return filepath.Join(s.Dir, s.Name, name) }

// beside returns the path of a file that tests may read: the server's name with a suffix.
func (s Server) beside(suffix string) string { return filepath.Join(s.Dir, s.Name+suffix) }

// Serial returns the serial number of the nth disk. The first is the one to install on.
func (s Server) Serial(n int) string { return fmt.Sprint(s.Name, "-", n) }

// Disk returns the file of the nth disk.
func (s Server) Disk(n int) string { return filepath.Join(s.Dir, s.Serial(n)+".raw") }

func (s Server) uuid() string { return uuid.NewSHA1(uuid.NameSpaceOID, s.Station.MAC()).String() }

// Check fails if this machine lacks something that such a server needs.
func (o Options) Check() error {
	const fix = `; "scripts/lab-deps --metal" installs what servers need`
	for _, tool := range o.Tools() {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%s is not on PATH"+fix, tool)
		}
	}
	if _, err := os.Stat(ovmfCode); err != nil && o.Firmware != BIOS {
		return fmt.Errorf("%w"+fix, err)
	}
	return nil
}

// Build gives the server, which must be off, new disks and the firmware's default settings.
func (s Server) Build() error {
	create := rawdisk.Blank
	if s.Used {
		create = rawdisk.Used
	}
	err := errors.Join(host.Disk(s.path("")).SetUUID(s.uuid()), create(s.Disk(0), diskSize))
	if err == nil && s.TwoDisks {
		err = rawdisk.Noise(s.Disk(1), otherSize, s.Serial(1))
	}
	if err != nil {
		return err
	}
	return s.resetFirmware()
}

func (s Server) resetFirmware() error {
	if s.Firmware == BIOS {
		return nil
	}
	defaults, err := os.ReadFile(ovmfVars)
	if err != nil {
		return err
	}
	return os.WriteFile(s.path(nvramFile), defaults, 0o600)
}
