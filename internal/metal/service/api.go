package service

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal/control"
)

// maxBody holds the report of a server with hundreds of disks.
const maxBody = 1 << 20

func (s *Service) installerRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("POST "+wire.PollPath, jsonRoute(s.poll))
	routes.Handle("POST "+wire.ReportPath, jsonRoute(s.report))
	routes.Handle("POST "+wire.DonePath, jsonRoute(s.done))
	routes.HandleFunc("GET "+wire.BlobPath+"{sha256}", s.serveBlob)
	return routes
}

func tokenOf(r *http.Request) string {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	return token
}

func jsonRoute[In, Out any](handle func(*http.Request, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if n := len(tokenOf(r)); n < 16 || n > 256 {
			http.Error(w, "the request has no token", http.StatusUnauthorized)
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute))
		var in In
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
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
			n.hardware = poll.Hardware
		}
		if n.intent != nil && n.intent.claimed && n.intent.outcome == nil {
			s.fail(n.machine, errors.New("its installer has lost or given up its job; apply again"))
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
	if err != nil || report.Intent != n.intent.job.Stamp.Intent {
		return struct{}{}, errGone
	}
	n.intent.doing = report.Doing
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
		var n *session
		if n, err = s.claimant(tokenOf(r)); err == nil && outcome.Intent == n.intent.job.Stamp.Intent {
			if in = n.intent; in.outcome == nil {
				in.outcome = &outcome
			}
		}
	})
	if in == nil {
		return none, errGone
	}
	select {
	case <-in.settled:
	case <-r.Context().Done():
		return none, r.Context().Err()
	}
	if !in.recorded {
		return none, errGone
	}
	return none, nil
}

// serveBlob gives an installer the files of its own job, and no others.
func (s *Service) serveBlob(w http.ResponseWriter, r *http.Request) {
	digest, path := r.PathValue("sha256"), ""
	s.locked(func() {
		n, err := s.claimant(tokenOf(r))
		if err == nil && slices.ContainsFunc(n.intent.job.Actions, func(a wire.Action) bool {
			return a.Image != nil && a.Image.SHA256 == digest || a.Archive != nil && a.Archive.Blob.SHA256 == digest
		}) {
			path = s.blobs[digest]
		}
	})
	if path == "" {
		refuse(w, errGone)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeFile(w, r, path)
}
