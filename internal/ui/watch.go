package ui

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"slipway.dev/slipway/internal/plan"
)

// RunOptions says where a run is recorded, besides the terminal.
type RunOptions struct {
	// JSON, if set, gets a line for every event but log lines, with progress throttled, and last a
	// line of type "summary".
	JSON io.Writer
	// LogDir, if set, gets <machine>.log for each machine and _cluster.log for the other steps.
	LogDir string
}

// Watcher shows one run: in place on a terminal, and as plain lines otherwise.
type Watcher struct {
	term    *Terminal
	jsonOut io.Writer
	jsonErr error
	wake    chan struct{}
	quit    chan struct{}
	painter sync.WaitGroup
	close   func() error

	mu    sync.Mutex // guards what follows; never held while writing to term or jsonOut
	run   *runState
	plain *plainView   // nil with the live view
	json  *jsonQueue   // nil without RunOptions.JSON
	logs  *machineLogs // nil without RunOptions.LogDir
}

// Watch starts to show a run of p. Pass the Watcher's Event to [plan.Run], then call Close.
func (t *Terminal) Watch(p *plan.Plan, o RunOptions) (*Watcher, error) {
	w := &Watcher{
		term: t, jsonOut: o.JSON, run: newRunState(p, time.Now()),
		wake: make(chan struct{}, 1), quit: make(chan struct{}),
	}
	w.close = sync.OnceValue(w.finish)
	if o.LogDir != "" {
		logs, err := newMachineLogs(o.LogDir, w.run.start)
		if err != nil {
			return nil, err
		}
		w.logs = logs
	}
	if o.JSON != nil {
		w.json = &jsonQueue{lastProgress: map[plan.ID]time.Time{}}
	}
	if !takesEscapes(t.out) || mayReachScreen(o.JSON) {
		w.plain = newPlainView(w.run)
	}
	w.painter.Go(w.paintUntilClosed)
	return w, nil
}

// mayReachScreen is true of a terminal, and of a pipe as in "| jq". Lines that come that way would
// be drawn over by the live view.
func mayReachScreen(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err != nil || isTerminal(f) || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}

// Event takes in an event of the watched plan. It writes the machine's log at once and leaves the
// rest to another goroutine, so a stalled terminal or pipe never holds up a step.
func (w *Watcher) Event(e plan.Event) {
	e = cleanEvent(e)
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.run.byID[e.Step]
	if s == nil {
		return
	}
	s.apply(e)
	if w.logs != nil {
		w.logs.event(s, e)
	}
	if w.json != nil {
		w.json.event(s, e)
	}
	if w.plain != nil {
		w.plain.event(s, e)
	}
	if e.Type != plan.Progress && e.Type != plan.Logged {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

// Close ends the live view and prints the failures, then the summary. Its error is about the logs
// or the JSON, never the run. A second call does nothing more.
func (w *Watcher) Close() error { return w.close() }

func (w *Watcher) paintUntilClosed() {
	ticker := time.NewTicker(frameEvery)
	defer ticker.Stop()
	for {
		select {
		case <-w.quit:
			return
		case <-w.wake:
		case <-ticker.C:
			w.refresh()
		}
		w.flush()
	}
}

// refresh shows that time has passed.
func (w *Watcher) refresh() {
	if w.plain != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.plain.remind(time.Now())
		return
	}
	width, height := w.term.size()
	w.mu.Lock()
	next := liveFrame(w.run, w.term.paint, time.Now(), width, height)
	w.mu.Unlock()
	w.term.draw(next)
}

// flush writes what Event has queued.
func (w *Watcher) flush() {
	var lines string
	var events []plan.Event
	w.mu.Lock()
	if w.plain != nil {
		lines = w.plain.take()
	}
	if w.json != nil {
		events = w.json.take()
	}
	w.mu.Unlock()

	if len(events) > 0 && w.jsonErr == nil {
		w.jsonErr = writeJSONLines(w.jsonOut, events...)
	}
	if lines != "" {
		w.term.print(lines)
	}
}

func (w *Watcher) finish() error {
	now := time.Now()
	close(w.quit)
	w.painter.Wait()
	w.refresh()
	w.flush()
	w.term.keepFrame()

	var report strings.Builder
	var logErr error
	w.mu.Lock()
	sum := summarize(w.run, now)
	writeFailures(&report, w.term.paint, w.run, w.logs)
	if w.logs != nil {
		logErr = w.logs.err
	}
	w.mu.Unlock()
	writeSummary(&report, w.term.paint, sum)
	w.term.print(report.String())

	if w.jsonOut != nil && w.jsonErr == nil {
		w.jsonErr = writeJSONLines(w.jsonOut, sum)
	}
	return errors.Join(logErr, w.jsonErr)
}
