//go:build linux

// Package bootsim runs slipway serve on a network of its own, and netboots simulated machines from it.
package bootsim

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"slipway.dev/slipway/e2e/segment"
	"slipway.dev/slipway/internal/installer/build"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/metal/socket"
	"slipway.dev/slipway/internal/netboot/tftp"
)

// installerFiles are about as large as Debian's.
var installerFiles = map[string]int{"snponly.efi": 300_000, build.Kernel: 12_000_000, build.Initrd: 40_000_000}

const clusterHead = `apiVersion: slipway.dev/v1
kind: Cluster
name: site
kubernetes: {version: "1.34.3"}
network: {pods: [10.128.0.0/10], services: [10.96.0.0/12]}
boot: {address: %[1]s, installer: {url: installer}}
groups:
  rack:
    provision: install
    image: {url: disk.raw, sha256: "%[2]x"}
    network: {gateway: %[1]s, nameservers: [%[1]s]}
machines:
`

// MAC is that of the nth machine.
func MAC(n int) mac.Addr { return mac.Addr{2, 0, 0, 0, byte(n >> 8), byte(n)} }

// Address is that of the nth machine.
func Address(n int) netip.Addr {
	a := segment.ServerAddress.As4()
	binary.BigEndian.PutUint16(a[2:], uint16(256+n))
	return netip.AddrFrom4(a)
}

// ClusterFile lists servers that are to be installed.
func ClusterFile(machines int) []byte {
	text := fmt.Appendf(nil, clusterHead, segment.ServerAddress, sha256.Sum256(nil))
	for n := range machines {
		role := "worker"
		if n == 0 {
			role = "control-plane"
		}
		text = fmt.Appendf(text, "  - {name: m%d, group: rack, role: %s, address: %s/%d, mac: %q, disk: {serial: S%[1]d}, labels: {rack: r%[6]d}}\n",
			n, role, Address(n), segment.Bits, MAC(n), n/40)
	}
	return text
}

// Site is a network, and a folder with a cluster file and an installer of random bytes.
type Site struct {
	*segment.Segment
	Dir string
	// sums are the checksums of the installer's files.
	sums map[string]uint32
}

// NewSite makes one with so many machines.
func NewSite(machines int) (_ *Site, err error) {
	s := &Site{sums: map[string]uint32{}}
	if s.Segment, err = segment.New(); err != nil {
		return nil, err
	}
	if s.Dir, err = os.MkdirTemp("/var/tmp", "slipway-site-"); err == nil {
		err = errors.Join(s.writeInstaller(), os.WriteFile(s.Path("cluster.yaml"), ClusterFile(machines), 0o644))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close removes the site.
func (s *Site) Close() {
	s.Segment.Close()
	_ = os.RemoveAll(s.Dir)
}

// Path is a file in the site's folder.
func (s *Site) Path(name ...string) string { return filepath.Join(s.Dir, filepath.Join(name...)) }

// Installer is the folder with the installer's files.
func (s *Site) Installer() string { return s.Path("installer", "amd64") }

func (s *Site) writeInstaller() error {
	if err := os.MkdirAll(s.Installer(), 0o755); err != nil {
		return err
	}
	var files []build.File
	for name, size := range installerFiles {
		content := make([]byte, size)
		_, _ = rand.Read(content) // it never fails
		s.sums[name] = crc32.ChecksumIEEE(content)
		files = append(files, build.File{Name: name, Size: int64(size), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))})
		if err := os.WriteFile(filepath.Join(s.Installer(), name), content, 0o644); err != nil {
			return err
		}
	}
	list, err := json.Marshal(files)
	return errors.Join(err, os.WriteFile(filepath.Join(s.Installer(), "manifest.json"), fmt.Appendf(nil, `{"version": 1, "arch": "amd64", "files": %s}`, list), 0o644))
}

// Check fails unless sum is the CRC-32 of the installer's file that a path or URL ends in.
func (s *Site) Check(path string, sum uint32) error {
	if s.sums[path[strings.LastIndexByte(path, '/')+1:]] != sum {
		return fmt.Errorf("%s arrived damaged", path)
	}
	return nil
}

// Command prepares a command in the site's folder.
func (s *Site) Command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.Dir, append(os.Environ(), "SLIPWAY_CACHE_DIR="+s.Path("cache"))
	return cmd
}

// Serve starts slipway serve. bin is the folder that "make lab" filled.
func (s *Site) Serve(bin string) (*segment.Daemon, error) {
	program, err := filepath.Abs(filepath.Join(bin, "slipway"))
	if err != nil {
		return nil, err
	}
	return s.Server.Serve(s.Command(program, "serve"), tftp.Port)
}

// service is slipway serve, as an apply on its host reaches it.
func (s *Site) service() control.Client {
	return func(ctx context.Context, request []byte, line func(string)) error {
		return s.Server.Do(func() error { return socket.Call(ctx, "site", request, line) })
	}
}
