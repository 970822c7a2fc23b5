package session

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"slipway.dev/slipway/internal/installer/wire"
)

func TestOrdersAreFollowed(t *testing.T) {
	now := time.Date(2031, 1, 2, 3, 4, 5, 0, time.UTC)
	wait := wire.Order{Do: wire.Wait, Message: "not in the cluster file", Time: now}
	r := newRig(t, wait, wait, wire.Order{Do: wire.Inspect}, wire.Order{Do: "dance"}, wire.Order{Do: wire.Install}, wire.Order{Do: wire.Reboot})
	r.run("inspect", "reboot")
	var withHardware []bool
	for _, poll := range r.polls {
		withHardware = append(withHardware, poll.Hardware != nil)
	}
	equal(t, []bool{false, false, false, true, false, false}, withHardware)
	equal(t, wire.Poll{Version: wire.Version, MAC: r.params.MAC, Hardware: &wire.Hardware{Arch: "arm64"}}, r.polls[3])
	equal(t, now, r.clock)
	equal(t, 1, r.said(wait.Message))
	equal(t, 1, r.said(`"dance"`))
}

func TestTheTokenIsOnePerSessionAndNeverShown(t *testing.T) {
	r := newRig(t, installOrder("a"))
	r.run("install", "recorded", "leave")
	equal(t, 1, len(r.tokens))
	r.run("install", "recorded", "leave", "off")
	equal(t, 2, len(r.tokens))
	for header := range r.tokens {
		if token, ok := strings.CutPrefix(header, "Bearer "); !ok || len(token) < 26 || r.said(token) > 0 {
			t.Errorf("the header is %q, and the console has:\n%s", header, r.console)
		}
	}
}

func TestPollsOutlastTrouble(t *testing.T) {
	r := newRig(t, wire.Order{Do: wire.Inspect})
	r.intercept = func(w http.ResponseWriter, req *http.Request, n int) bool {
		switch n {
		case 2:
			panic(http.ErrAbortHandler)
		case 3, 4:
			http.Error(w, "another installer has this MAC", http.StatusConflict)
		case 5:
			w.WriteHeader(http.StatusGone)
		case 6:
			_, _ = w.Write([]byte("<html>"))
		case 7:
			http.Redirect(w, req, "/elsewhere", http.StatusTemporaryRedirect)
		}
		return n > 1 && n <= 7
	}
	r.run("inspect", "off")
	equal(t, true, r.polls[1].Hardware != nil)
	equal(t, 1, r.said("another installer has this MAC (HTTP 409)"))
	equal(t, 0, r.requests["/elsewhere"])
}

func TestOnlyThePinnedAuthorityIsTrusted(t *testing.T) {
	for want, spoil := range map[string]func(*rig){
		"another certificate authority": func(r *rig) { r.chain.Store(newChain(t)) },
		"not signed by the pinned": func(r *rig) {
			other := newChain(t)
			other.Certificate[1] = r.chain.Load().Certificate[1]
			r.chain.Store(other)
		},
		"protocol version":   func(r *rig) { r.server.TLS.MaxVersion = tls.VersionTLS12 },
		"connection refused": func(r *rig) { r.server.Close() },
	} {
		r := newRig(t)
		spoil(r)
		ctx, stop := context.WithCancel(t.Context())
		err := r.options.Run(ctx, r.params, r, func(line string) {
			r.log(line)
			stop()
		})
		if !errors.Is(err, context.Canceled) || r.said(want) != 1 || len(r.requests)+len(r.events) > 0 {
			t.Errorf("%s: got %v, requests %v, events %v, and %q", want, err, r.requests, r.events, r.console)
		}
	}
}

func TestABadPinIsRefused(t *testing.T) {
	if err := new(Options).Run(t.Context(), wire.Params{CA: "ab12"}, nil, nil); err == nil || !strings.Contains(err.Error(), "slipway.ca") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherAuthorityCausesARebootOnlyAfterTheJob(t *testing.T) {
	r := newRig(t, installOrder("a"))
	r.options.Stranger = time.Nanosecond
	r.install = func(ctx context.Context, _ Opener, _ Reporter) wire.Outcome {
		r.chain.Store(newChain(t))
		for r.said("another certificate authority") == 0 {
			r.server.CloseClientConnections()
			time.Sleep(time.Millisecond)
		}
		equal(t, nil, ctx.Err())
		_ = r.note("finished")
		return wire.Outcome{}
	}
	r.run("install", "finished", "reboot")
}

func TestOurAuthorityEndsTheCountdown(t *testing.T) {
	r := newRig(t)
	c, err := newClient(r.params, "token", Options{Stall: time.Minute})
	must(t, err)
	ours := r.chain.Swap(newChain(t))
	err = c.post(t.Context(), wire.PollPath, time.Minute, nil, nil)
	equal(t, true, errors.Is(err, errStranger) && c.estranged() > 0)
	r.chain.Store(ours)
	must(t, c.post(t.Context(), wire.PollPath, time.Minute, nil, nil))
	equal(t, 0, c.estranged())
}
