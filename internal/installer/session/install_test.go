package session

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"slipway.dev/slipway/internal/installer/wire"
)

// answer gives a status to the first requests on a route.
func answer(path string, status, times int) func(http.ResponseWriter, *http.Request, int) bool {
	return func(w http.ResponseWriter, req *http.Request, n int) bool {
		hit := strings.HasPrefix(req.URL.Path, path) && n <= times
		if hit {
			http.Error(w, "a reason", status)
		}
		return hit
	}
}

func TestTheMachineLeavesOnlyOnceTheOutcomeIsOnRecord(t *testing.T) {
	for status, events := range map[int][]string{
		http.StatusInternalServerError: {"install", "recorded", "leave"},
		http.StatusGone:                {"install", "off"},
		http.StatusForbidden:           {"install", "off"},
	} {
		r := newRig(t, installOrder("a"))
		r.intercept = answer(wire.DonePath, status, 3)
		r.run(events...)
	}
}

func TestAFailedKexecBecomesAReboot(t *testing.T) {
	r := newRig(t, installOrder("a"))
	r.leave = errors.New("no kernel")
	r.run("install", "recorded", "leave", "reboot")
	equal(t, 1, r.said("no kernel; rebooting instead"))
}

func TestAnIntentRunsOnce(t *testing.T) {
	r := newRig(t, installOrder("a"), installOrder("a"), installOrder("b"))
	r.install = func(context.Context, Opener, Reporter) wire.Outcome { return wire.Outcome{Error: "bad disk"} }
	r.run("install", "recorded", "recorded", "install", "recorded", "off")
	a, b := wire.Outcome{Intent: "a", Error: "bad disk"}, wire.Outcome{Intent: "b", Error: "bad disk"}
	equal(t, []wire.Outcome{a, a, b}, r.outcomes)
}

func TestACrashIsReportedAndNotRepeated(t *testing.T) {
	r := newRig(t, installOrder("a"), installOrder("a"))
	r.options.Journal = filepath.Join(t.TempDir(), "journal")
	r.install = func(context.Context, Opener, Reporter) wire.Outcome {
		runtime.Goexit()
		return wire.Outcome{}
	}
	crashed := make(chan struct{})
	go func() {
		defer close(crashed)
		_ = r.options.Run(t.Context(), r.params, r, r.log)
	}()
	<-crashed
	r.run("install", "recorded", "recorded", "off")
	equal(t, true, r.outcomes[0].Intent == "a" && strings.Contains(r.outcomes[0].Error, "crashed"))
	equal(t, 1, len(r.tokens))
}

func TestGoneStopsTheJob(t *testing.T) {
	for _, path := range []string{wire.ReportPath, wire.BlobPath} {
		r := newRig(t, installOrder("a"))
		r.intercept = answer(path, http.StatusGone, 1)
		r.install = func(ctx context.Context, open Opener, _ Reporter) wire.Outcome {
			_, err := open(ctx, wire.Blob{SHA256: "ab", Size: 1})
			<-ctx.Done()
			return wire.Outcome{Error: err.Error()}
		}
		r.run("install", "off")
	}
}

func (r *rig) lines() (lines []string) {
	for _, report := range r.reports {
		lines = append(lines, report.Log...)
	}
	return lines
}

func TestNoLineIsLostInABurst(t *testing.T) {
	r := newRig(t, installOrder("a"))
	var want []string
	r.install = func(_ context.Context, _ Opener, report Reporter) wire.Outcome {
		report.Doing("write")
		report.Progress(3, 4)
		for i := range 5 * maxQueue {
			want = append(want, fmt.Sprintf("%100d", i))
			report.Log(want[i])
		}
		report.Log(strings.Repeat("x", 1<<20))
		return wire.Outcome{}
	}
	r.run("install", "recorded", "leave")
	equal(t, strings.Join(append(want, strings.Repeat("x", maxLine)+"..."), "\n"), strings.Join(r.lines(), "\n"))
	for _, report := range r.reports {
		equal(t, true, len(strings.Join(report.Log, "")) <= maxReport+maxLine)
	}
	last := r.reports[len(r.reports)-1]
	equal(t, wire.Report{Intent: "a", Doing: "write", Bytes: 3, Total: 4, Log: last.Log}, last)
}

func TestOutputDoesNotWaitForAServiceThatIsAway(t *testing.T) {
	r := newRig(t, installOrder("a"))
	var back atomic.Bool
	r.intercept = func(w http.ResponseWriter, req *http.Request, n int) bool {
		return !back.Load() && answer(wire.ReportPath, http.StatusServiceUnavailable, n)(w, req, n)
	}
	r.install = func(_ context.Context, _ Opener, report Reporter) wire.Outcome {
		for i := range 3 * maxQueue {
			report.Log(strconv.Itoa(i))
		}
		back.Store(true)
		return wire.Outcome{}
	}
	r.run("install", "recorded", "leave")
	lines := r.lines()
	equal(t, strconv.Itoa(3*maxQueue-1), lines[len(lines)-1])
	note := fmt.Sprintf("(%d lines were dropped", 3*maxQueue-(len(lines)-1))
	equal(t, true, strings.Contains(strings.Join(lines, "\n"), note))
}

// fetch runs a job that reads a blob, which serve supplies.
func fetch(t *testing.T, size int, stall time.Duration, serve func(http.ResponseWriter, *http.Request, int)) (data []byte, err error) {
	r := newRig(t, installOrder("a"))
	r.options.Stall = stall
	r.intercept = func(w http.ResponseWriter, req *http.Request, n int) bool {
		if req.URL.Path != wire.BlobPath+"ab" {
			return false
		}
		serve(w, req, n)
		return true
	}
	r.install = func(ctx context.Context, open Opener, _ Reporter) wire.Outcome {
		var blob io.ReadCloser
		if blob, err = open(ctx, wire.Blob{SHA256: "ab", Size: int64(size)}); err == nil {
			defer blob.Close()
			data, err = io.ReadAll(blob)
		}
		return wire.Outcome{}
	}
	must(t, r.options.Run(t.Context(), r.params, r, r.log))
	return data, err
}

// cutShort calls then once it has sent some bytes.
type cutShort struct {
	http.ResponseWriter
	then func()
}

func (c cutShort) Write(p []byte) (int, error) {
	_, _ = c.ResponseWriter.Write(p[:1000])
	_ = http.NewResponseController(c.ResponseWriter).Flush()
	c.then()
	panic(http.ErrAbortHandler)
}

func TestABlobResumes(t *testing.T) {
	want := make([]byte, 200_000)
	_, _ = rand.Read(want)
	got, err := fetch(t, len(want), 300*time.Millisecond, func(w http.ResponseWriter, req *http.Request, n int) {
		switch n {
		case 1, 3:
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		case 2:
			w = cutShort{w, func() {}}
		case 4:
			w = cutShort{w, func() { <-req.Context().Done() }}
		case 5:
			<-req.Context().Done()
			return
		}
		http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(want))
	})
	must(t, err)
	equal(t, true, bytes.Equal(want, got))
}

func TestAWrongBlobIsAnError(t *testing.T) {
	for want, serve := range map[string]func(http.ResponseWriter, *http.Request, int){
		"404 page not found": func(w http.ResponseWriter, req *http.Request, _ int) { http.NotFound(w, req) },
		"5 bytes, not 2000":  func(w http.ResponseWriter, _ *http.Request, _ int) { _, _ = w.Write([]byte("short")) },
		"the range": func(w http.ResponseWriter, _ *http.Request, _ int) {
			_, _ = cutShort{w, func() {}}.Write(make([]byte, 2000))
		},
	} {
		if _, err := fetch(t, 2000, 0, serve); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
