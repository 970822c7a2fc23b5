package ui

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"slipway.dev/slipway/internal/plan"
)

const logTime = "2006-01-02T15:04:05.000Z"

// machineLogs keeps a file for each machine. A file is opened for one event and closed again, so a
// killed run loses nothing and a large cluster needs no more descriptors than a small one.
type machineLogs struct {
	dir    string
	header string
	begun  map[string]bool
	err    error // the first; a full disk must not stop a run halfway
}

func newMachineLogs(dir string, start time.Time) (*machineLogs, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the log folder: %w", err)
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the log folder private: %w", err)
	}
	header := fmt.Sprintf("=== run of %s ===\n", start.UTC().Format(time.RFC3339))
	return &machineLogs{dir: dir, header: header, begun: map[string]bool{}}, nil
}

// event is called once s has taken e in.
func (l *machineLogs) event(s *stepState, e plan.Event) {
	lines := logLines(s, e)
	if len(lines) == 0 {
		return
	}
	var b strings.Builder
	if !l.begun[s.machine] {
		b.WriteString(l.header)
	}
	for _, line := range lines {
		fmt.Fprintf(&b, "%s %s: %s\n", e.Time.UTC().Format(logTime), s.title, line)
	}
	if err := appendFile(l.path(s.machine), b.String()); err != nil {
		l.err = cmp.Or(l.err, fmt.Errorf("write the log: %w", err))
		return
	}
	l.begun[s.machine] = true
}

func logLines(s *stepState, e plan.Event) []string {
	var lines, output []string
	switch e.Type {
	case plan.Started:
		lines = []string{"started"}
	case plan.Waiting:
		if s.waiting != "" {
			lines = []string{"waiting for " + s.waiting}
		}
	case plan.Logged:
		output = cleanLines(e.Message)
	case plan.Finished, plan.Failed, plan.Skipped:
		if !s.ran() {
			return []string{"skipped: " + oneLine(e.Message)}
		}
		lines, output = []string{s.outcome()}, e.Log
	}
	for _, line := range output {
		lines = append(lines, "| "+line)
	}
	if e.Fix != "" {
		lines = append(lines, "fix: "+oneLine(e.Fix))
	}
	return lines
}

func (l *machineLogs) path(machine string) string {
	return filepath.Join(l.dir, cmp.Or(url.PathEscape(machine), "_cluster")+".log")
}

// shownPath is relative if the log is below the working directory, and empty if there is no log.
func (l *machineLogs) shownPath(machine string) string {
	if l == nil || !l.begun[machine] {
		return ""
	}
	path, err := filepath.Abs(l.path(machine))
	if err != nil {
		return l.path(machine)
	}
	if wd, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return path
}

// maxLog is when a log makes way for a new one. Whoever is on the boot network can add console lines to it.
const maxLog = 16 << 20

func appendFile(path, text string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLog {
		if err := os.Rename(path, path+".1"); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
