package service

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"slipway.dev/slipway/internal/installer/build"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/netboot/ipxe"
	"slipway.dev/slipway/internal/netboot/tftp"
	"slipway.dev/slipway/internal/spec"
)

const (
	scriptName = "boot.ipxe"
	// autoexecName is what a recent iPXE asks for by itself. Some builds stop if it is missing.
	autoexecName = "autoexec.ipxe"
)

// bootFile is a script, or one of the installer's files.
type bootFile struct {
	*io.SectionReader
	file *os.File
}

func (f bootFile) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

func scriptFile(text []byte) bootFile {
	return bootFile{SectionReader: io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text)))}
}

// open serves "MAC/NAME" for TFTP and HTTP alike. A name is looked up, and never joined to a folder.
func (s *Service) open(path string) (bootFile, error) {
	if path == scriptName || path == autoexecName {
		return scriptFile(ipxe.Chain(fmt.Sprintf("http://%s/ipxe/${netX/mac:hexhyp}/%s", s.at(s.config.Ports.HTTP), scriptName))), nil
	}
	m, name := s.owner(path)
	text, onDisk := s.locate(m, name)
	switch {
	case text != nil:
		return scriptFile(text), nil
	case onDisk == "":
		return bootFile{}, fs.ErrNotExist
	}
	file, err := os.Open(onDisk)
	if err != nil {
		return bootFile{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return bootFile{}, errors.Join(err, file.Close())
	}
	return bootFile{io.NewSectionReader(file, 0, info.Size()), file}, nil
}

// owner gives the machine that a path starts with, or nil, and the rest.
func (s *Service) owner(path string) (m *machine, name string) {
	first, name, _ := strings.Cut(path, "/")
	if id, err := mac.Parse(first); err == nil {
		s.locked(func() { m = s.installable(id) })
	}
	return m, name
}

// locate gives a script's text, or a file's path, or neither.
func (s *Service) locate(m *machine, name string) (text []byte, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	target := s.boots(m)
	if target == ignored {
		return nil, ""
	}
	have := m.site.installers[m.Arch]
	switch {
	case name == autoexecName:
		return ipxe.Chain(s.bootURL(m.MAC, scriptName)), ""
	case name == scriptName && (target != installer || have == nil):
		s.sight(m, sentToDisk)
		return ipxe.Exit(fmt.Sprintf("Slipway has nothing to do on %s now. Going on to the next boot device.", m.Name)), ""
	case name == scriptName:
		s.sight(m, gotScript)
		return ipxe.Boot(ipxe.Linux{Kernel: s.bootURL(m.MAC, build.Kernel), Initrd: s.bootURL(m.MAC, build.Initrd), Args: s.kernelArgs(m)}), ""
	case target == disk:
		return nil, ""
	case have == nil:
		s.noteOnce(m, fmt.Sprintf("asked for iPXE, but there is no installer for %s yet; the first apply that needs it brings it", m.Arch))
		return nil, ""
	}
	path, _ = have.Path(name)
	return nil, path
}

// kernelArgs hold addresses and the authority's pin, and no secret. The caller holds the lock.
func (s *Service) kernelArgs(m *machine) []string {
	ports, n := s.config.Ports, m.Network
	p := wire.Params{Service: s.at(ports.HTTPS), CA: s.authority.pin, Syslog: s.at(ports.Syslog), MAC: m.MAC, MTU: int(n.MTU), VLAN: int(n.VLAN)}
	if address, static := m.Address.Prefix(); static {
		p.Address, p.Gateway, p.Nameservers = address, m.BootGateway(), n.Nameservers
	}
	if len(n.Bond.Members) > 0 {
		p.Bond, p.BondMode, p.LACPRate, p.HashPolicy = n.Bond.Members, string(n.Bond.Mode), n.Bond.LACPRate, n.Bond.HashPolicy
	}
	// Of several serial consoles the kernel takes the first, so the user's must stand alone.
	consoles := []string{"console=tty0", "console=ttyS0,115200"}
	if m.Arch == spec.ARM64 || slices.ContainsFunc(m.Boot.KernelArgs, func(arg string) bool { return strings.HasPrefix(arg, "console=") }) {
		consoles = nil // Arm firmware names its own
	}
	return slices.Concat(consoles, p.Args(), m.Boot.KernelArgs)
}

// sent notes how far a machine has come, by the file that it has fetched.
func (s *Service) sent(path string) {
	m, name := s.owner(path)
	s.locked(func() {
		switch {
		case m == nil:
		case name == build.Initrd:
			s.sight(m, gotInstaller)
		case strings.HasSuffix(name, ".efi"), strings.HasSuffix(name, ".kpxe"):
			s.sight(m, gotLoader)
		}
	})
}

func (s *Service) openTFTP(_ netip.Addr, path string) (tftp.File, error) {
	f, err := s.open(path)
	return countedFile{f, &s.counters.bytes}, err
}

type countedFile struct {
	bootFile
	bytes *atomic.Int64
}

func (f countedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.bootFile.ReadAt(p, offset)
	f.bytes.Add(int64(n))
	return n, err
}

func (s *Service) sentTFTP(_ netip.Addr, path string, err error) {
	if err == nil {
		s.sent(path)
	}
}

func (s *Service) bootRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	if s.shared() {
		routes.HandleFunc("GET "+servesPath+"{cluster}", s.serveServes)
	}
	routes.HandleFunc("GET /iso/{mac}/slipway.iso", s.serveISO)
	routes.HandleFunc("GET /ipxe/{path...}", func(w http.ResponseWriter, r *http.Request) {
		path := r.PathValue("path")
		f, err := s.open(path)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		defer f.Close()
		if strings.HasSuffix(path, ".efi") {
			w.Header().Set("Content-Type", "application/efi") // by which HTTP boot knows a program
		}
		content := io.ReadSeeker(f)
		if f.file != nil {
			content = f.file // which the kernel sends by itself
		}
		if http.ServeContent(w, r, "", time.Time{}, content); r.Method == http.MethodGet {
			s.sent(path)
		}
	})
	return routes
}
