package service

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/plan"
)

const (
	// maxBody holds the report of a server with hundreds of disks. A machine may send largeAtOnce of that size at a time.
	maxBody, largeAtOnce = 1 << 20, 4
	// smallBody is for all others, who could fill the memory with bodies that they never finish.
	smallBody = 32 << 10
	// maxValues bounds what a poll decodes to: two bytes of JSON can stand for a disk, which takes two hundred.
	maxValues = 20_000
)

func (s *Service) installerRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("POST "+wire.PollPath, jsonRoute(s, s.poll))
	routes.Handle("POST "+wire.ReportPath, jsonRoute(s, s.report))
	routes.Handle("POST "+wire.DonePath, jsonRoute(s, s.done))
	routes.HandleFunc("GET "+wire.BlobPath+"{sha256}", s.serveBlob)
	return routes
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// tokenOf gives the digest of a request's token, which is all that the service keeps or stores.
func tokenOf(r *http.Request) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(bearer(r)))) }

func jsonRoute[In, Out any](s *Service, handle func(*http.Request, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if n := len(bearer(r)); n < 16 || n > 256 {
			http.Error(w, "the request has no token", http.StatusUnauthorized)
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute))
		var in In
		if err := s.readBody(w, r, &in); err != nil {
			refuse(w, err)
			return
		}
		out, err := handle(r, in)
		if err != nil {
			refuse(w, err)
			return
		}
		_ = json.NewEncoder(w).Encode(out) // a lost answer is asked for again, or times out
	}
}

func (s *Service) readBody(w http.ResponseWriter, r *http.Request, into any) error {
	limit, token := int64(smallBody), tokenOf(r)
	var tooLarge error
	var sender *state
	s.locked(func() {
		switch n := s.sessions[token]; {
		case n == nil:
			tooLarge = s.calledOff()
		case n.machine.sending >= largeAtOnce:
			tooLarge = &refusal{http.StatusTooManyRequests, "its earlier requests have not ended"}
		default:
			limit, sender = maxBody, n.machine.state
			sender.sending++
		}
	})
	if sender != nil {
		defer s.locked(func() { sender.sending-- })
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	switch _, over := errors.AsType[*http.MaxBytesError](err); {
	case over && tooLarge != nil:
		return tooLarge
	case err != nil:
	case r.URL.Path == wire.PollPath && bytes.Count(body, []byte(",")) > maxValues:
		err = errors.New("it lists more hardware than any machine has")
	default:
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return &refusal{http.StatusBadRequest, err.Error()}
	}
	return nil
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if r, ok := errors.AsType[*refusal](err); ok {
		status = r.status
	}
	http.Error(w, err.Error(), status)
}

func (s *Service) poll(r *http.Request, poll wire.Poll) (order wire.Order, err error) {
	var n *session
	s.locked(func() {
		if n, err = s.admit(tokenOf(r), peerOf(r.RemoteAddr), poll); err != nil {
			return
		}
		if poll.Hardware != nil {
			n.hardware, n.machine.hardware = poll.Hardware, poll.Hardware
		}
		if n.intent != nil && n.intent.claimed && n.intent.outcome == nil {
			s.fail(n.machine, &plan.Failure{Err: errors.New("its installer has lost or given up its job"), Fix: "Apply again."})
		}
		order = s.order(n)
	})
	if err == nil && order.Do == wire.Wait {
		select {
		case <-n.woken:
		case <-s.life.Done():
		case <-time.After(min(wire.PollTime, s.pace.quiet/2) * 9 / 10):
		case <-r.Context().Done():
			return order, r.Context().Err()
		}
		s.locked(func() { order = s.order(n) })
	}
	order.Time = time.Now()
	return order, err
}

func (s *Service) report(r *http.Request, report wire.Report) (struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.claimant(tokenOf(r))
	if err != nil || report.Intent != n.intent.ID {
		return struct{}{}, s.calledOff()
	}
	n.intent.doing, n.intent.bytes, n.intent.total = report.Doing, report.Bytes, report.Total
	for _, line := range report.Log {
		s.note(n.machine, line)
	}
	n.machine.watch.tell(func(r control.Reporter) { r.Progress(report.Bytes, report.Total) })
	return struct{}{}, nil
}

// done answers only when the outcome is on record, since the machine leaves as soon as it hears.
func (s *Service) done(r *http.Request, outcome wire.Outcome) (none struct{}, err error) {
	var in *intent
	s.locked(func() {
		if n, err := s.claimant(tokenOf(r)); err == nil && outcome.Intent == n.intent.ID {
			if in = n.intent; in.outcome == nil {
				in.outcome = &outcome
			}
		}
	})
	if in != nil {
		select {
		case <-in.settled:
		case <-r.Context().Done():
			return none, r.Context().Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if in != nil && in.recorded && (!s.shared() || in.err != nil) {
		return none, nil
	}
	// The record decides, as an earlier answer may have been lost with the replica that gave it.
	switch m := s.installedBy(outcome.Intent); {
	case m == nil || !s.shared():
		return none, s.calledOff()
	case m.lacksUserData():
		return none, &refusal{http.StatusServiceUnavailable, "the install is on record, and its first boot needs the user data that slipway apply brings"}
	}
	return none, nil
}

// installedBy gives the machine whose record has an install that is yet to boot. The caller holds the lock.
func (s *Service) installedBy(id string) *machine {
	for _, m := range s.byMAC {
		if rec := m.record; rec.Stage == control.Installed && rec.Stamp != nil && rec.Stamp.Intent == id {
			return m
		}
	}
	return nil
}

// serveBlob gives an installer the files of its own job, and no others.
func (s *Service) serveBlob(w http.ResponseWriter, r *http.Request) {
	var path string
	var err error
	s.locked(func() { path, err = s.blob(tokenOf(r), r.PathValue("sha256")) })
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeFile(w, r, path)
}

func (s *Service) blob(token, digest string) (path string, err error) {
	n, err := s.claimant(token)
	if err != nil || !slices.Contains(n.intent.Blobs, digest) {
		return "", s.calledOff()
	}
	if path, n.intent.lacks = n.machine.site.blobs[digest], ""; path != "" {
		return path, nil
	}
	if !s.shared() {
		return "", errGone
	}
	n.intent.lacks = digest
	return "", &refusal{http.StatusServiceUnavailable, "this replica does not have that file yet"}
}
