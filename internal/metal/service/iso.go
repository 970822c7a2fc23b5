package service

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/spec"
)

// ISO gives a machine's ISO, to be written to a USB stick. It can be read until the service is closed.
func (s *Service) ISO(ctx context.Context, name string, r control.Reporter) (*io.SectionReader, error) {
	m := s.byName[name]
	if m == nil || m.Provision != spec.ProvisionInstall || m.Boot.Mode != spec.BootISO {
		return nil, fmt.Errorf("%s is not a machine with provision: install and boot.mode: iso", name)
	}
	if err := s.getInstaller(ctx, m.Arch, r); err != nil {
		return nil, err
	}
	if _, err := s.loadAuthority(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isos[m.Arch].For(s.kernelArgs(m))
}

func (s *Service) serveISO(w http.ResponseWriter, r *http.Request) {
	m, _ := s.owner(r.PathValue("mac"))
	var content *io.SectionReader
	s.locked(func() {
		if s.boots(m) != installer || s.isos[m.Arch] == nil {
			return
		}
		var err error
		if content, err = s.isos[m.Arch].For(s.kernelArgs(m)); err != nil {
			s.fail(m, err)
		} else if m.session == nil {
			s.sight(m, readISO)
		}
	})
	if content == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, content)
}
