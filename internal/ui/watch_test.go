package ui

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"slipway.dev/slipway/internal/plan"
)

// feed sends events of smallPlan as the runner would, each when a synctest clock reaches it.
func feed(w *Watcher, events []plan.Event) {
	for _, e := range events {
		time.Sleep(time.Until(e.Time))
		s := w.run.byID[e.Step]
		e.Machine, e.Title = s.machine, s.title
		w.Event(e)
	}
}

func watch(t *testing.T, o RunOptions, events []plan.Event) (output string, closeErr error) {
	synctest.Test(t, func(t *testing.T) {
		term, read := fileTerminal(t)
		w, err := term.Watch(smallPlan(), o)
		must(t, err)
		feed(w, events)
		closeErr = w.Close()
		equal(t, true, errors.Is(w.Close(), closeErr))
		output = read()
	})
	return output, closeErr
}

func TestPlainLines(t *testing.T) {
	for name, events := range map[string][]plan.Event{"success": success(), "failure": failure(), "interruption": interruption()} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			dir, err := filepath.Abs(".slipway/home/logs")
			must(t, err)
			got, err := watch(t, RunOptions{LogDir: dir}, events)
			must(t, err)
			golden(t, "run-"+name+".txt", got)
		})
	}
}

func TestJSONLines(t *testing.T) {
	local := time.Local
	time.Local = time.UTC
	defer func() { time.Local = local }()
	var b strings.Builder
	_, err := watch(t, RunOptions{JSON: &b}, failure())
	must(t, err)
	golden(t, "run-failure.jsonl", b.String())
}

func TestLogsArePrivateAndAppended(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	must(t, os.Mkdir(dir, 0o755))
	_, err := watch(t, RunOptions{LogDir: dir}, interruption())
	must(t, err)
	output, err := watch(t, RunOptions{LogDir: dir}, failure())
	must(t, err)
	golden(t, "cp2-log.txt", readFile(t, filepath.Join(dir, "cp2.log")))
	if want := "Full log: " + filepath.Join(dir, "cp2.log") + "\n"; !strings.Contains(output, want) {
		t.Errorf("no %q in:\n%s", want, output)
	}
	for name, want := range map[string]fs.FileMode{".": 0o700, "_cluster.log": 0o600, "cp1.log": 0o600, "w1.log": 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		equal(t, want, info.Mode().Perm())
	}
}

func TestLogStaysInItsFolder(t *testing.T) {
	equal(t, "logs/..%2Fx.log", (&machineLogs{dir: "logs"}).path("../x"))
}

func TestUnwritableLogIsReportedAtTheEnd(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "cp2.log"), 0o700))
	output, err := watch(t, RunOptions{LogDir: dir}, failure())
	if err == nil || !strings.Contains(err.Error(), "cp2.log") {
		t.Errorf("got error %v", err)
	}
	if !strings.Contains(output, "✗ cp2: join etcd") || strings.Contains(output, "Full log") {
		t.Errorf("want the failure without a log path, got:\n%s", output)
	}
}

func TestStalledReaderHoldsUpNeitherRunNorLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term, _ := fileTerminal(t)
		reader, writer := io.Pipe()
		dir := t.TempDir()
		w, err := term.Watch(smallPlan(), RunOptions{JSON: writer, LogDir: dir})
		must(t, err)
		feed(w, success())
		if log := readFile(t, filepath.Join(dir, "w1.log")); !strings.HasSuffix(log, "set labels: done in 0.3s\n") {
			t.Errorf("the log is behind:\n%s", log)
		}
		must(t, reader.Close())
		if err := w.Close(); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got error %v", err)
		}
	})
}

func TestBytesAddUpOverFilesButNotOverRetries(t *testing.T) {
	var s stepState
	for _, p := range [][2]int64{{50, 100}, {10, 100}, {100, 100}, {5, 30}, {30, 30}} {
		s.apply(plan.Event{Type: plan.Progress, Bytes: p[0], Total: p[1]})
	}
	equal(t, 130, s.transferred())
}
